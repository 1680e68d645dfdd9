//! A calculator in three crates: `rbuild run -p calc -- '6 * (3 + 4)'`.

fn main() -> Result<(), String> {
    let text = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let value = calc_eval::evaluate(&calc_syntax::parse(&text)?).ok_or("overflow or division by zero")?;
    println!("{value}");
    Ok(())
}
