//! Trait objects, boxed closures and an interpreter's loop.
trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);
struct Strip(u64, u64);

impl Shape for Square {
    fn area(&self) -> u64 {
        self.0 * self.0
    }
}

impl Shape for Strip {
    fn area(&self) -> u64 {
        self.0 * self.1
    }
}

enum Op {
    Push(i64),
    Add,
    Copy,
    Swap,
    JumpUnlessZero(usize),
}

fn interpret(code: &[Op]) -> Option<i64> {
    let mut stack = Vec::new();
    let mut at = 0;
    while let Some(op) = code.get(at) {
        at += 1;
        match *op {
            Op::Push(value) => stack.push(value),
            Op::Add => *stack.last_mut()? += stack.pop()?,
            Op::Copy => stack.push(*stack.last()?),
            Op::Swap => stack.swap(0, 1),
            Op::JumpUnlessZero(target) if stack.pop()? != 0 => at = target,
            Op::JumpUnlessZero(_) => {}
        }
    }
    stack.first().copied()
}

fn main() {
    let shapes: Vec<Box<dyn Shape>> =
        (0..1000).map(|n| if n % 3 == 0 { Box::new(Square(n)) as _ } else { Box::new(Strip(n, 2)) as _ }).collect();
    let steps: Vec<Box<dyn Fn(u64) -> u64>> = (1..5u64).map(|n| Box::new(move |x| x / n + n) as _).collect();
    let mut total = 0;
    for _ in 0..2000 {
        total += shapes.iter().map(|shape| steps.iter().fold(shape.area(), |x, step| step(x))).sum::<u64>();
    }
    use Op::*;
    let code = [Push(0), Push(500_000), Swap, Push(3), Add, Swap, Push(-1), Add, Copy, JumpUnlessZero(2)];
    println!("{total} {:?}", interpret(&code));
}
