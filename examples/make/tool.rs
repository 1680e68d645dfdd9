mod units;

fn main() {
    println!("{} {}", shapes::area(6, 7), units::AREA);
}
