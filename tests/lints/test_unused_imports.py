"""The lint needs every body to have been analyzed, so it is tested through the command line."""

import re


def test_only_unused_imports_are_reported(workspace):
    workspace.write("""
        //- main.rs
        use std::collections::{BTreeMap as Sorted, HashMap, HashSet};
        use std::fmt::Write as _;
        use std::io::Write;
        use std::{cmp::*, mem::*};
        use std::string::ToString;
        use core as _;
        use sizes::N;
        #[allow(unused_imports)]
        use std::rc::Rc;
        mod sizes { pub const N: usize = 2; use super::*; pub fn set() -> HashSet<u8> { HashSet::new() } }
        fn main() {
            use std::io::{Read, Seek};
            use std::str::FromStr;
            let _ = (std::io::stdout().flush(), std::io::stdin().read(&mut [0; N + 1]), u8::from_str("1"));
            max(sizes::set().len(), "1".to_string().len());
        }
    """)
    stderr = workspace.run("rbuild compile --backend native --edition 2021 main.rs -o main").stderr
    assert re.findall(r"warning: unused imports?: (.*)", stderr) == [
        "`BTreeMap as Sorted` and `HashMap`",
        "`std::fmt::Write as _`",
        "`mem::*`",
        "`Seek`",
    ]
