//! Searching, growing and shrinking a B-tree of opaque entries.
use super::node::{
    CAPACITY, EMPTY_SPAN, MIN_LEN, NO_NODE, NULL_POSITION, Node, Position, Span, move_edges, move_entries
};
use crate::raw::Dropper;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::intrinsics::copy_nonoverlapping;

/// Compares the search key, which the first pointer addresses, with an entry.
pub type Compare = unsafe fn(*const u8, *const u8) -> Ordering;

/// The root is null exactly when the tree is empty. Dropping a tree frees the nodes, and does not drop the entries.
pub struct Tree { root: *mut Node, pub len: usize, entry_size: usize, align: usize }

unsafe impl Send for Tree {}
unsafe impl Sync for Tree {}

impl Tree {
    pub const fn new(entry_size: usize, align: usize) -> Tree {
        Tree { root: NO_NODE, len: 0, entry_size, align: if align < 8 { 8 } else { align } }
    }
    pub fn take(&mut self) -> Tree {
        let taken = Tree { root: self.root, len: self.len, entry_size: self.entry_size, align: self.align };
        self.root = NO_NODE;
        self.len = 0;
        taken
    }
    pub fn first_gap(&self) -> Position {
        if self.len == 0 { NULL_POSITION } else { unsafe { Position::first_gap(self.root, 0) } }
    }
    pub fn last_gap(&self) -> Position {
        if self.len == 0 { NULL_POSITION } else { unsafe { Position::last_gap(self.root, (*self.root).len) } }
    }
    /// A leaf is never empty, so the first gap and the first entry have the same representation.
    pub fn first(&self) -> Position { self.first_gap() }
    pub fn last(&self) -> Position { unsafe { self.last_gap().entry_before() } }
    pub fn span(&self) -> Span {
        if self.len == 0 {
            EMPTY_SPAN
        } else {
            Span { front: self.first_gap(), back: self.last_gap(), remaining: self.len }
        }
    }

    /// The entry with this key and true, or the gap where it belongs and false.
    pub unsafe fn search(&self, key: *const u8, compare: Compare) -> (Position, bool) {
        if self.len == 0 { return (NULL_POSITION, false); }
        let mut node = self.root;
        unsafe {
            loop {
                let (mut low, mut high) = (0, (*node).len);
                while low < high {
                    let index = (low + high) >> 1;
                    match compare(key, (*node).entry(index)) {
                        Ordering::Less => high = index,
                        Ordering::Equal => return (Position { node, index }, true),
                        Ordering::Greater => low = index + 1,
                    }
                }
                if (*node).is_leaf() { return (Position { node, index: low }, false); }
                node = (*node).edge(low);
            }
        }
    }
    /// Like `search`, but instantiated for each type of key, so that optimized code inlines the comparisons.
    pub unsafe fn search_typed<K: Borrow<Q>, Q: Ord + ?Sized>(&self, key: &Q) -> (Position, bool) {
        if self.len == 0 { return (NULL_POSITION, false); }
        let mut node = self.root;
        unsafe {
            loop {
                let mut index = 0;
                while index < (*node).len {
                    match Q::cmp(key, K::borrow(&*((*node).entry(index) as *const K))) {
                        Ordering::Less => break,
                        Ordering::Equal => return (Position { node, index }, true),
                        Ordering::Greater => index += 1,
                    }
                }
                if (*node).is_leaf() { return (Position { node, index }, false); }
                node = (*node).edge(index);
            }
        }
    }
    /// The entry's bytes, or null.
    pub unsafe fn find(&self, key: *const u8, compare: Compare) -> *mut u8 {
        let (position, is_match) = unsafe { self.search(key, compare) };
        if is_match { unsafe { (*position.node).entry(position.index) } } else { 0 as *mut u8 }
    }
    /// The gap just after, or just before, where the key is or would be.
    pub unsafe fn find_adjacent_gap(&self, key: *const u8, compare: Compare, after: bool) -> Position {
        unsafe {
            let (position, is_match) = self.search(key, compare);
            if !is_match { position } else if after { position.gap_after() } else { position.gap_before() }
        }
    }

    /// Turns a gap into an entry, which the caller must then write.
    pub unsafe fn open(&mut self, gap: Position) -> Position {
        let Position { mut node, mut index } = gap;
        unsafe {
            if self.len == 0 {
                node = Node::new(true, self.entry_size, self.align);
                self.root = node;
            } else if (*node).len == CAPACITY {
                let right = self.split(node);
                if index > MIN_LEN { (node, index) = (right, index - MIN_LEN - 1); }
            }
            if index < (*node).len { move_entries(node, index, node, index + 1, (*node).len - index); }
            (*node).len += 1;
        }
        self.len += 1;
        Position { node, index }
    }
    /// Moves the middle entry of a full node up, and the entries after it to a new node.
    unsafe fn split(&mut self, node: *mut Node) -> *mut Node {
        unsafe {
            if node == self.root {
                self.root = Node::new(false, self.entry_size, self.align);
                Node::set_edge(self.root, 0, node);
            } else if (*(*node).parent).len == CAPACITY {
                self.split((*node).parent);
            }
            let (parent, index) = ((*node).parent, (*node).index_in_parent);
            let right = Node::new((*node).is_leaf(), self.entry_size, self.align);
            move_entries(node, MIN_LEN + 1, right, 0, MIN_LEN);
            move_edges(node, MIN_LEN + 1, right, 0, MIN_LEN + 1);
            ((*node).len, (*right).len) = (MIN_LEN, MIN_LEN);
            move_entries(parent, index, parent, index + 1, (*parent).len - index);
            move_edges(parent, index + 1, parent, index + 2, (*parent).len - index);
            move_entries(node, MIN_LEN, parent, index, 1);
            Node::set_edge(parent, index + 1, right);
            (*parent).len += 1;
            right
        }
    }

    /// Removes an entry that the caller has moved out. Returns the resulting gap.
    pub unsafe fn close(&mut self, entry: Position) -> Position {
        unsafe {
            let in_leaf = (*entry.node).is_leaf();
            let mut gap = entry;
            if !in_leaf {
                gap = entry.gap_before();
                gap.index -= 1;
                move_entries(gap.node, gap.index, entry.node, entry.index, 1);
            }
            (*gap.node).len -= 1;
            move_entries(gap.node, gap.index + 1, gap.node, gap.index, (*gap.node).len - gap.index);
            self.len -= 1;
            let gap = self.rebalance(gap);
            if in_leaf { gap } else { gap.entry_after().gap_after() }
        }
    }
    /// Restores the minimum length of a node and its ancestors. Returns the updated `position`.
    unsafe fn rebalance(&mut self, position: Position) -> Position {
        let node = position.node;
        unsafe {
            if node == self.root {
                if (*node).len > 0 { return position; }
                self.root = if (*node).is_leaf() { NO_NODE } else { (*node).edge(0) };
                if self.len > 0 { (*self.root).parent = NO_NODE; }
                Node::free(node, self.align);
                return NULL_POSITION;
            }
            if (*node).len >= MIN_LEN { return position; }
            let (parent, is_first) = ((*node).parent, (*node).index_in_parent == 0);
            let between = if is_first { 0 } else { (*node).index_in_parent - 1 };
            let (left, right) = ((*parent).edge(between), (*parent).edge(between + 1));
            let (left_len, right_len) = ((*left).len, (*right).len);
            if left_len + right_len < CAPACITY {
                move_entries(parent, between, left, left_len, 1);
                move_entries(right, 0, left, left_len + 1, right_len);
                move_edges(right, 0, left, left_len + 1, right_len + 1);
                (*left).len += right_len + 1;
                Node::free(right, self.align);
                (*parent).len -= 1;
                move_entries(parent, between + 1, parent, between, (*parent).len - between);
                move_edges(parent, between + 2, parent, between + 1, (*parent).len - between);
                self.rebalance(Position { node: parent, index: 0 });
                Position { node: left, index: if is_first { position.index } else { left_len + 1 + position.index } }
            } else if is_first {
                move_entries(parent, between, left, left_len, 1);
                move_edges(right, 0, left, left_len + 1, 1);
                move_entries(right, 0, parent, between, 1);
                move_entries(right, 1, right, 0, right_len - 1);
                move_edges(right, 1, right, 0, right_len);
                ((*left).len, (*right).len) = (left_len + 1, right_len - 1);
                position
            } else {
                move_entries(right, 0, right, 1, right_len);
                move_edges(right, 0, right, 1, right_len + 1);
                move_entries(parent, between, right, 0, 1);
                move_edges(left, left_len, right, 0, 1);
                move_entries(left, left_len - 1, parent, between, 1);
                ((*left).len, (*right).len) = (left_len - 1, right_len + 1);
                Position { node, index: position.index + 1 }
            }
        }
    }

    /// Splits off the entries after a gap, in time proportional to the smaller part.
    pub unsafe fn split_off(&mut self, gap: Position) -> Tree {
        let mut head = Span { front: self.first_gap(), back: gap, remaining: 0 };
        let mut tail = Span { front: gap, back: self.last_gap(), remaining: 0 };
        let mut count = 0;
        let move_head = loop {
            if tail.next() as usize == 0 { break false; }
            if head.next() as usize == 0 { break true; }
            count += 1;
        };
        let mut other = Tree::new(self.entry_size, self.align);
        let (mut from, mut to) = (gap, NULL_POSITION);
        while other.len < count {
            unsafe {
                let source = if move_head { from.entry_before() } else { from.entry_after() };
                let target = other.open(to);
                copy_nonoverlapping(source.entry() as *const u8, target.entry(), self.entry_size);
                from = self.close(source);
                to = if move_head { target } else { target.gap_after() };
            }
        }
        if move_head { core::mem::replace(self, other) } else { other }
    }
}

impl Drop for Tree {
    fn drop(&mut self) { if self.len > 0 { unsafe { free_subtree(self.root, self.align) } } }
}

unsafe fn free_subtree(node: *mut Node, align: usize) {
    unsafe {
        let mut index = 0;
        while !(*node).is_leaf() && index <= (*node).len {
            free_subtree((*node).edge(index), align);
            index += 1;
        }
        Node::free(node, align);
    }
}

/// Drops the entries of `span`, and continues with the rest if a destructor panics.
pub unsafe fn drop_entries(span: Span, dropper: Dropper) {
    struct RemainingEntries(Span, unsafe fn(*mut u8));
    impl RemainingEntries {
        fn run(&mut self) {
            loop {
                let entry = self.0.next();
                if entry as usize == 0 { return; }
                unsafe { (self.1)(entry) }
            }
        }
    }
    impl Drop for RemainingEntries {
        fn drop(&mut self) { self.run() }
    }
    if let Some(dropper) = dropper { RemainingEntries(span, dropper).run() }
}
