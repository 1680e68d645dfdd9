"""End-to-end tests of procedural macros on the native back end."""

PROJECT = r"""
//- Cargo.toml
#package app
[dependencies]
macros = { path = "macros" }
//- macros/Cargo.toml
#package macros
[lib]
proc-macro = true
//- macros/src/lib.rs
use proc_macro::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};

#[proc_macro_derive(Source, attributes(note))]
pub fn derive_source(item: TokenStream) -> TokenStream {
    let mut words = item.clone().into_iter().skip_while(|tree| tree.to_string() != "struct");
    let (name, text) = (words.nth(1).unwrap(), Literal::string(&item.to_string().replace([' ', '\n'], "")));
    format!("impl {name} {{ const SOURCE: &'static str = {text}; }}").parse().unwrap()
}

#[proc_macro_attribute]
pub fn then(statement: TokenStream, item: TokenStream) -> TokenStream {
    let mut trees: Vec<TokenTree> = item.into_iter().collect();
    let body = TokenStream::from_iter([trees.pop().unwrap().into(), statement]);
    trees.push(Group::new(Delimiter::Brace, body).into());
    trees.into_iter().collect()
}

#[proc_macro]
pub fn doubled(value: TokenStream) -> TokenStream {
    let mut block: TokenStream = "let".parse().unwrap();
    block.extend([Ident::new("x", Span::mixed_site())]);
    block.extend(["= 2;".parse().unwrap(), value, "*".parse().unwrap()] as [TokenStream; 3]);
    block.extend([Ident::new("x", Span::mixed_site())]);
    TokenTree::from(Group::new(Delimiter::Brace, block)).into()
}

#[proc_macro]
pub fn outside(_: TokenStream) -> TokenStream {
    let file = std::fs::read_to_string(std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/data.txt").unwrap();
    let text = format!("{} {:?} {}", file.trim(), std::env::var("GREETING").ok(), Span::call_site().line());
    TokenTree::from(Literal::string(&text)).into()
}

#[proc_macro]
pub fn misbehave(how: TokenStream) -> TokenStream {
    match how.to_string().as_str() {
        "panic" => panic!("deliberate panic"),
        "crash" => std::process::abort(),
        _ => loop { std::thread::park() },
    }
}
//- data.txt
first
//- src/main.rs
#[derive(Clone, macros::Source)]
#[cfg_attr(unix, note(kept))]
struct Pair {
    /// Left.
    left: u8,
    #[cfg(windows)]
    right: Result<u8, u8>,
}

macro_rules! through { ($value:expr) => { macros::doubled!($value) } }

#[macros::then(println!("after");)]
fn main() {
    let x = 10;
    println!("{} {} {}", Pair::SOURCE, through!(x + 1), macros::outside!());
}
"""


def test_derive_output_with_call_site_names_has_no_warning(workspace):
    workspace.write(PROJECT).write("""
        //- macros/src/lib.rs
        use proc_macro::{Delimiter, Group, TokenStream, TokenTree};
        #[proc_macro_derive(Opened)]
        pub fn opened(item: TokenStream) -> TokenStream {
            let Some(TokenTree::Group(fields)) = item.into_iter().last() else { panic!() };
            let braced = |inner| TokenTree::from(Group::new(Delimiter::Brace, inner)).into();
            let after = |text: &str, rest: [TokenStream; 2]| [text.parse().unwrap()].into_iter().chain(rest).collect();
            let name = fields.stream().into_iter().take(1).collect();
            let body = after("#[allow(unused_variables)] let Self", [braced(name), "= self;".parse().unwrap()]);
            let method = after("pub fn open(&self)", [braced(body), TokenStream::new()]);
            after("impl Pair", [braced(method), TokenStream::new()])
        }
        //- src/main.rs
        #[derive(macros::Opened)]
        struct Pair { left: u8 }
        fn main() { Pair { left: 1 }.open() }
    """)
    assert "warning" not in workspace.run("rbuild check --backend native").stderr


def test_imported_attribute_named_derive(workspace):
    workspace.write(PROJECT).write("""
        //- src/main.rs
        use macros::then as derive;
        #[derive(println!("after");)]
        fn main() {}
    """)
    assert workspace.run("rbuild run --backend native").stdout == "after\n"


def test_expansion_invalidation_and_failure_spans(workspace):
    workspace.write(PROJECT)
    workspace.env["RBUILD_BACKEND"] = "native"
    source = '#[note(kept)]structPair{#[doc="Left."]left:u8,}'
    assert workspace.run("rbuild run").stdout == f"{source} 22 first None 15\nafter\n"

    workspace.write("//- data.txt\nsecond")
    assert 'second Some("hi")' in workspace.run("rbuild run", env={"GREETING": "hi"}).stdout

    library = workspace / "macros/src/lib.rs"
    library.write_text(library.read_text().replace("= 2;", "= 3;"))
    assert " 33 second None" in workspace.run("rbuild run").stdout

    for failure_mode, message in (
        ("panic", "deliberate panic"),
        ("crash", "signal 6"),
        ("hang", "timed out after 0.5 seconds"),
    ):
        workspace.write(f"//- src/main.rs\nfn main() {{\n    macros::misbehave!({failure_mode});\n}}")
        errors = workspace.run("rbuild check", status=1, env={"RBUILD_MACRO_SECONDS": "0.5"}).stderr
        assert message in errors
        assert "src/main.rs:2:5" in errors
