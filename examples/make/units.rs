pub const AREA: &str = "square metres";
