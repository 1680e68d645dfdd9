pub fn area(width: u32, height: u32) -> u32 {
    width * height
}

#[test]
fn a_line_has_no_area() {
    assert_eq!(area(3, 0), 0);
}
