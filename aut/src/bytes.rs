//! Text inside the words that workers exchange: its length in bytes, then the bytes, padded.

pub fn append(words: &mut Vec<u64>, text: &[u8]) {
    words.push(text.len() as u64);
    let start = words.len();
    words.resize(start + text.len().div_ceil(size_of::<u64>()), 0);
    bytemuck::cast_slice_mut(&mut words[start..])[..text.len()].copy_from_slice(text);
}

/// Takes the first text off `words`.
pub fn take<'w>(words: &mut &'w [u64]) -> Option<&'w [u8]> {
    let length = *words.split_off_first()? as usize;
    Some(&bytemuck::cast_slice(words.split_off(..length.div_ceil(size_of::<u64>()))?)[..length])
}
