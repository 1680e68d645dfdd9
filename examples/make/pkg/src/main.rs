fn main() {
    println!("Hello from a package!");
}
