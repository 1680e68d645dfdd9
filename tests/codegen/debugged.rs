#![allow(warnings)]
#[derive(Clone, Copy)]
struct Point { x: i32, y: f64 }
enum Shape { Dot, Circle { centre: Point, radius: u8 }, Line(Point, Point) }
impl Point {
    fn scaled(&self, factor: i32) -> Point {
        let x = self.x * factor;
        Point { x, y: self.y } // in scaled
    }
}
fn describe(shape: &Shape, label: String, sizes: &[u16]) -> usize {
    let count = label.len() + sizes.len();
    let count = count as u8;
    {
        let count = 'c';
        drop(count);
    }
    match shape { // after the block
        Shape::Circle { centre, radius } => centre.scaled(*radius as i32).x as usize,
        Shape::Dot | Shape::Line(..) => count as usize,
    }
}
fn main() {
    let origin = Point { x: -3, y: 0.5 };
    let names = vec![String::from("one"), String::from("two")];
    let shape = Shape::Circle { centre: origin, radius: 2 };
    let line = Shape::Line(origin, origin);
    let maybe = (Some(7u64), None::<Box<u8>>, "text", [true, false]);
    let mut total = 0;
    for step in 1..4 {
        total += step; // in the loop
    }
    describe(&shape, names[1].clone(), &[4, 5]);
    drop((line, maybe, total, Shape::Dot));
}
