//! Evaluates what `calc_syntax` parses.

use calc_syntax::Expr;

/// The value, or `None` after an overflow or a division by zero.
pub fn evaluate(expr: &Expr) -> Option<i64> {
    match expr {
        Expr::Number(value) => Some(*value),
        Expr::Binary(left, operator, right) => {
            let (left, right) = (evaluate(left)?, evaluate(right)?);
            match operator {
                '+' => left.checked_add(right),
                '-' => left.checked_sub(right),
                '*' => left.checked_mul(right),
                _ => left.checked_div(right),
            }
        }
    }
}

#[test]
fn products_bind_tighter_than_sums() {
    assert_eq!(evaluate(&calc_syntax::parse("2 + 3 * 4").unwrap()), Some(14));
}
