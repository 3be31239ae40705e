//! `pyexpat`: the module and its constants.

mod handlers;
mod parser;

use krait_object::prelude::*;
use krait_xml::{Code, Parser, Particle, Settings};

use self::parser::XmlParser;
use crate::feeding::{error_class, located_error, optional_text};

/// The release of Expat whose behaviour and safeguards the parser follows.
pub const VERSION: (i32, i32, i32) = (2, 7, 2);

#[derive(Default)]
struct ExpatError(Field<Option<Ref<Type>>>);

fn expat_error(parser: &Parser, code: Code, message: &str) -> Exc {
    let place = |line: u64, column: u64| vec![("offset", column.into_obj()), ("lineno", line.into_obj())];
    located_error(interpreter().state::<ExpatError>().0.get(), parser, code, message, place)
}

fn add_submodule(module: &Ref<Module>, name: &str) -> PyResult<Ref<Module>> {
    let full_name = format!("pyexpat.{name}");
    let submodule = Module::new((&*full_name).into_obj())?;
    interpreter().modules.set_str(&full_name, &submodule)?;
    module.set(name, &submodule).map(|()| submodule)
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    static EXTENDED: std::sync::Once = std::sync::Once::new();
    EXTENDED.call_once(extend::<XmlParser, handlers::HandlerAttributes>);
    let class =
        error_class(&interpreter().state::<ExpatError>().0, "xml.parsers.expat.ExpatError", exc::Exception.class())?;
    ["error", "ExpatError"].into_iter().try_for_each(|name| module.set(name, &class))?;
    module.set("XMLParserType", XmlParser::class())?;
    module.set("EXPAT_VERSION", format!("expat_{}.{}.{}", VERSION.0, VERSION.1, VERSION.2))?;
    module.set("version_info", VERSION)?;
    module.set("native_encoding", "UTF-8")?;
    let features = [("sizeof(XML_Char)", 1), ("sizeof(XML_LChar)", 1), ("XML_DTD", 0), ("XML_NS", 0), ("XML_GE", 0)];
    module.set("features", features.to_vec())?;
    for (number, name) in ["NEVER", "UNLESS_STANDALONE", "ALWAYS"].into_iter().enumerate() {
        module.set(&format!("XML_PARAM_ENTITY_PARSING_{name}"), number)?;
    }
    let (errors, codes, messages) = (add_submodule(module, "errors")?, Dict::new(), Dict::new());
    for (number, &(name, message)) in (1..).zip(Code::ALL) {
        errors.set(&format!("XML_ERROR_{name}"), message)?;
        codes.set_str(message, Obj::int(number))?;
        messages.set(Obj::int(number), message.into_obj())?;
    }
    errors.set("codes", codes)?;
    errors.set("messages", messages)?;
    let model = add_submodule(module, "model")?;
    for (prefix, first, names) in [("CTYPE", 1, &Particle::KINDS[..]), ("CQUANT", 0, &Particle::QUANTIFIERS)] {
        (first..)
            .zip(names)
            .try_for_each(|(number, name)| model.set(&format!("XML_{prefix}_{name}"), Obj::int(number)))?;
    }
    module.add_functions::<Functions>()
}

#[py_functions]
impl Functions {
    /// A new parser. With a separator, it joins each name to the URI of its namespace.
    #[py(name = "ParserCreate")]
    fn create(
        #[arg(named, none)] encoding: Option<&Obj>,
        #[arg(none)] namespace_separator: Option<&Obj>,
        intern: Option<&Obj>,
    ) -> PyResult<Ref<XmlParser>> {
        let encoding = optional_text(encoding, "ParserCreate", "'encoding'")?.into();
        let separator = optional_text(namespace_separator, "ParserCreate", "'namespace_separator'")?;
        if separator.as_ref().is_some_and(|separator| separator.len() > 1) {
            return Err(value_error!("namespace_separator must be at most one character, omitted, or None"));
        }
        let names = match intern {
            None => Some(Dict::new()),
            Some(names) if names.is_none() => None,
            Some(names) => Some(names.cast().cloned().ok_or_else(|| type_error!("intern must be a dictionary"))?),
        };
        Ok(Ref::new(XmlParser::new(Parser::new(Settings { separator, encoding, ..Settings::default() }), names)))
    }

    /// The message of an error code.
    #[py(name = "ErrorString")]
    fn error_string(code: i64) -> Option<&'static str> {
        Code::ALL.get((code as usize).wrapping_sub(1)).map(|&(_, message)| message)
    }
}
