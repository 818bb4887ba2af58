//! A peer's text, as people may be shown it.

/// Whether a character is only read: it cannot move a cursor, break a line or reorder one.
pub fn is_visible(character: char) -> bool {
    let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !character.is_control() && !reorders
}
