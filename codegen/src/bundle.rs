//! Packs code for several GPUs into one of clang's offload bundles, from which HIP picks the device's.

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// As clang aligns the entries. HIP also looks no further than this for the header.
const ALIGNMENT: usize = 4096;

/// Each entry is an identifier and its code.
pub fn pack(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let number = |number: usize| (number as u64).to_le_bytes();
    let (mut header, mut bundle) = ([MAGIC, &number(entries.len())].concat(), vec![0; ALIGNMENT]);
    for (identifier, code) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        header.extend([bundle.len(), code.len(), identifier.len()].into_iter().flat_map(number));
        header.extend(identifier.as_bytes());
        bundle.extend(code);
    }
    assert!(header.len() <= ALIGNMENT, "all known architectures together fit");
    bundle[..header.len()].copy_from_slice(&header);
    bundle
}
