//! `_stat`: the meaning of the bits in the mode of a file.

use krait_object::prelude::*;

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_stat", doc: "Interprets the modes of files.", init };

const KIND: u32 = 0o170000;
/// Each kind of file, with its bits and its letter in a listing.
const KINDS: [(&str, u32, char); 7] = [
    ("DIR", 0o040000, 'd'),
    ("CHR", 0o020000, 'c'),
    ("BLK", 0o060000, 'b'),
    ("REG", 0o100000, '-'),
    ("IFO", 0o010000, 'p'),
    ("LNK", 0o120000, 'l'),
    ("SOCK", 0o140000, 's'),
];

fn init(module: &Ref<Module>) -> PyResult<()> {
    KINDS.into_iter().try_for_each(|(name, bits, _)| module.set(&format!("S_IF{name}"), bits))?;
    ["DOOR", "PORT", "WHT"].into_iter().try_for_each(|name| module.set(&format!("S_IF{name}"), 0))?;
    for (shift, class, letter) in [(6, "USR", 'U'), (3, "GRP", 'G'), (0, "OTH", 'O')] {
        module.set(&format!("S_IRWX{letter}"), 7 << shift)?;
        [('R', 4), ('W', 2), ('X', 1)]
            .into_iter()
            .try_for_each(|(right, bit)| module.set(&format!("S_I{right}{class}"), bit << shift))?;
    }
    let others = [
        ("S_ISUID", 0o4000),
        ("S_ISGID", 0o2000),
        ("S_ENFMT", 0o2000),
        ("S_ISVTX", 0o1000),
        ("S_IREAD", 0o400),
        ("S_IWRITE", 0o200),
        ("S_IEXEC", 0o100),
    ];
    others.into_iter().try_for_each(|(name, bits)| module.set(name, bits))?;
    for (index, name) in "MODE INO DEV NLINK UID GID SIZE ATIME MTIME CTIME".split(' ').enumerate() {
        module.set(&format!("ST_{name}"), index)?;
    }
    FLAGS.into_iter().try_for_each(|(name, bits)| module.set(name, bits))?;
    module.add_functions::<Functions>()
}

/// The flags of files on BSD systems.
const FLAGS: [(&str, u32); 18] = [
    ("UF_SETTABLE", 0xFFFF),
    ("UF_NODUMP", 0x1),
    ("UF_IMMUTABLE", 0x2),
    ("UF_APPEND", 0x4),
    ("UF_OPAQUE", 0x8),
    ("UF_NOUNLINK", 0x10),
    ("UF_COMPRESSED", 0x20),
    ("UF_TRACKED", 0x40),
    ("UF_DATAVAULT", 0x80),
    ("UF_HIDDEN", 0x8000),
    ("SF_SETTABLE", 0xFFFF0000),
    ("SF_ARCHIVED", 0x10000),
    ("SF_IMMUTABLE", 0x20000),
    ("SF_APPEND", 0x40000),
    ("SF_NOUNLINK", 0x100000),
    ("SF_SNAPSHOT", 0x200000),
    ("SF_FIRMLINK", 0x800000),
    ("SF_DATALESS", 0x40000000),
];

macro_rules! functions {
    ($($name:literal $function:ident $kind:expr,)*) => {
        #[py_functions]
        impl Functions {
            $(/// Whether a mode is that of this kind of file.
            #[py(name = $name)]
            fn $function(object: u32) -> bool {
                KINDS.get($kind).is_some_and(|&(_, bits, _)| object & KIND == bits)
            })*

            /// The bits of a mode that chmod() can set.
            #[py(name = "S_IMODE")]
            fn permissions(object: u32) -> u32 {
                object & 0o7777
            }

            /// The bits of a mode that tell the kind of file.
            #[py(name = "S_IFMT")]
            fn kind(object: u32) -> u32 {
                object & KIND
            }

            /// A mode as a listing shows it, such as "-rwxr-xr-x".
            fn filemode(object: u32) -> String {
                listing(object)
            }
        }
    };
}

// Linux has none of the last three kinds.
functions! {
    "S_ISDIR" is_folder 0,
    "S_ISCHR" is_character_device 1,
    "S_ISBLK" is_block_device 2,
    "S_ISREG" is_regular 3,
    "S_ISFIFO" is_pipe 4,
    "S_ISLNK" is_link 5,
    "S_ISSOCK" is_socket 6,
    "S_ISDOOR" is_door 7,
    "S_ISPORT" is_port 8,
    "S_ISWHT" is_whiteout 9,
}

fn listing(mode: u32) -> String {
    let kind = KINDS.into_iter().find(|&(_, bits, _)| mode & KIND == bits).map_or('?', |(.., letter)| letter);
    let class = |(shift, special, letters): (u32, u32, [char; 4])| {
        let has = |bit: u32| usize::from(mode & bit != 0);
        [['-', 'r'][has(4 << shift)], ['-', 'w'][has(2 << shift)], letters[has(1 << shift) + 2 * has(special)]]
    };
    let classes =
        [(6, 0o4000, ['-', 'x', 'S', 's']), (3, 0o2000, ['-', 'x', 'S', 's']), (0, 0o1000, ['-', 'x', 'T', 't'])];
    [kind].into_iter().chain(classes.into_iter().flat_map(class)).collect()
}
