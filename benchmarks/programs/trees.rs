//! A boxed search tree, shared nodes and the library's B-tree.
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

struct Node {
    key: u32,
    children: [Option<Box<Node>>; 2],
}

fn insert(mut link: &mut Option<Box<Node>>, key: u32) {
    while let Some(node) = link {
        link = &mut node.children[(key > node.key) as usize];
    }
    *link = Some(Box::new(Node { key, children: [None, None] }));
}

fn height(link: &Option<Box<Node>>) -> usize {
    link.as_ref().map_or(0, |node| 1 + height(&node.children[0]).max(height(&node.children[1])))
}

fn main() {
    let mut root = None;
    let mut map = BTreeMap::new();
    let shared = Rc::new(RefCell::new(0u64));
    for n in 0..150_000u32 {
        let key = n.wrapping_mul(2654435761);
        insert(&mut root, key);
        map.insert(key, Rc::clone(&shared));
    }
    for (key, counter) in map.range(1 << 30..) {
        *counter.borrow_mut() += *key as u64 % 10;
    }
    let removed = (0..75_000u32).filter_map(|n| map.remove(&n.wrapping_mul(2654435761))).count();
    println!("{} {} {removed}", height(&root), shared.borrow());
}
