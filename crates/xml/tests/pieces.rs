//! However a document is damaged or cut into pieces, the parser neither panics nor changes its report.

use krait_xml::{Event, Parser, Reply, Settings, Sink};

const DOCUMENT: &str = "<?xml version='1.0'?>\r\n<!DOCTYPE r [<!ENTITY e '<b>é&#38;#60;</b>'><!ELEMENT r (a|(b,c)+)*>\
    <!ATTLIST a k NMTOKENS ' x  y '><!ENTITY % p '<!ENTITY q \"v\">'>%p;]><!-- c --><r xmlns='u' xmlns:n='v'>&e;\r\n\
    <a n:t='1&q;&#x20;\t'/><![CDATA[]]]]>中<?p d?></r> ";

struct Log(String);

impl Sink for Log {
    fn handle(&mut self, event: Event<'_>) -> Reply {
        match event {
            Event::Start(name, attributes) => {
                self.0 += &format!("<{name} {:?}>", attributes.iter(true).collect::<Vec<_>>())
            }
            Event::End(name) => self.0 += &format!("</{name}>"),
            Event::Text(text) => self.0 += text,
            _ => return Reply::Ignored,
        }
        Reply::Handled
    }

    fn character_map(&mut self, _: &str) -> Option<Box<[char; 256]>> {
        None
    }
}

fn parse(document: &[u8], piece: usize) -> Option<String> {
    let settings = Settings { separator: Some("|".into()), reads_parameter_entities: 2.into(), ..Settings::default() };
    let (parser, mut log) = (Parser::new(settings), Log(String::new()));
    let result = document.chunks(piece).try_for_each(|piece| parser.feed(piece, false, &mut log));
    let result = result.and_then(|()| parser.feed(&[], true, &mut log));
    assert!(parser.position().byte <= document.len() as u64);
    result.ok().map(|()| log.0)
}

#[test]
fn reports_the_document() {
    let expected = "<u|r []><u|b []>é<</u|b>\n<u|a [(\"v|t\", \"1v  \"), (\"k\", \"x y\")]></u|a>]]中</u|r>";
    assert_eq!(parse(DOCUMENT.as_bytes(), 1000).as_deref(), Some(expected));
}

#[test]
fn pieces_do_not_matter() {
    let mut seed = 1u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    for _ in 0..20_000 {
        let mut document = DOCUMENT.as_bytes().to_vec();
        for _ in 0..below(4) {
            let (at, byte) = (below(document.len()), document[below(document.len())]);
            match below(3) {
                0 => document[at] = byte,
                1 => document.insert(at, byte),
                _ => _ = document.remove(at),
            }
        }
        assert_eq!(parse(&document, 1 + below(9)), parse(&document, 1000), "{}", String::from_utf8_lossy(&document));
    }
}
