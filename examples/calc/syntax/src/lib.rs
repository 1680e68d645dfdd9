//! Parses integer arithmetic.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, PartialEq)]
pub enum Expr {
    Number(i64),
    Binary(Box<Expr>, char, Box<Expr>),
}

/// The operators, loosest first.
const LEVELS: [&str; 2] = ["+-", "*/"];

/// ```
/// assert_eq!(calc_syntax::parse("(7)"), Ok(calc_syntax::Expr::Number(7)));
/// ```
pub fn parse(text: &str) -> Result<Expr, String> {
    let mut parser = Parser { rest: text.chars().peekable() };
    let expr = parser.binary(0)?;
    match parser.peek() {
        None => Ok(expr),
        Some(c) => Err(format!("unexpected `{c}`")),
    }
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
}

impl Parser<'_> {
    fn peek(&mut self) -> Option<char> {
        while self.rest.next_if(|c| c.is_whitespace()).is_some() {}
        self.rest.peek().copied()
    }

    fn eat(&mut self, choices: &str) -> Option<char> {
        self.peek()?;
        self.rest.next_if(|&c| choices.contains(c))
    }

    fn binary(&mut self, level: usize) -> Result<Expr, String> {
        let Some(operators) = LEVELS.get(level) else {
            return self.atom();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.eat(operators) {
            left = Expr::Binary(Box::new(left), operator, Box::new(self.binary(level + 1)?));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expr, String> {
        if self.eat("(").is_some() {
            let inner = self.binary(0)?;
            return self.eat(")").map(|_| inner).ok_or_else(|| "expected `)`".to_string());
        }
        let mut digits = String::new();
        while let Some(digit) = self.rest.next_if(char::is_ascii_digit) {
            digits.push(digit);
        }
        digits.parse().map(Expr::Number).map_err(|_| "expected a number".to_string())
    }
}
