//! Bodies under gravity, and a matrix product.
#[derive(Clone, Copy)]
struct Body {
    position: [f64; 3],
    speed: [f64; 3],
    mass: f64,
}

fn advance(bodies: &mut [Body], time: f64) {
    for i in 0..bodies.len() {
        let (before, after) = bodies.split_at_mut(i + 1);
        let body = &mut before[i];
        for other in after {
            let apart: [f64; 3] = std::array::from_fn(|axis| body.position[axis] - other.position[axis]);
            let squared = apart.iter().map(|d| d * d).sum::<f64>() + 0.01;
            let pull = time / (squared * squared.sqrt());
            for axis in 0..3 {
                body.speed[axis] -= apart[axis] * other.mass * pull;
                other.speed[axis] += apart[axis] * body.mass * pull;
            }
        }
        for axis in 0..3 {
            body.position[axis] += body.speed[axis] * time;
        }
    }
}

fn main() {
    let body = |n: f64| Body { position: [n, n * n % 5.0, -n], speed: [0.0; 3], mass: 1.0 + n };
    let mut bodies: Vec<Body> = (0..8).map(|n| body(n as f64)).collect();
    for _ in 0..20_000 {
        advance(&mut bodies, 0.001);
    }
    let size = 160;
    let matrix: Vec<Vec<f32>> = (0..size).map(|i| (0..size).map(|j| (i * j % 7) as f32).collect()).collect();
    let mut total = 0.0;
    for i in 0..size {
        for j in 0..size {
            total += (0..size).map(|k| matrix[i][k] * matrix[k][j]).sum::<f32>() as f64;
        }
    }
    println!("{:.6} {total}", bodies[0].position[0]);
}
