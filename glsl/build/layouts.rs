//! Turns the structs and constants of `*layout.glsl` into Rust.

use std::collections::BTreeSet;
use std::fmt::Write;

use rspirv::spirv::{Decoration, Op};

use super::Result;
use super::reflect::Reflection;
use super::sources::{Sources, is_layout};

/// The items of the layout files that one file can see, as (name, folder).
pub struct LayoutItems<'a>(Vec<(&'a str, &'a str)>);

impl<'a> LayoutItems<'a> {
    pub fn of(sources: &'a Sources, file: &'a str) -> Result<Self> {
        let mut items = Vec::new();
        for layout in sources.closure(file)?.into_iter().filter(|name| is_layout(name)) {
            for words in tokens(&sources.0[layout]).windows(3) {
                if let ["struct", name, _] | ["const", _, name] = words {
                    items.push((*name, folder(layout)));
                }
            }
        }
        Ok(Self(items))
    }

    fn path(&self, name: &str) -> Option<String> {
        let (_, folder) = self.0.iter().find(|item| item.0 == name)?;
        Some(format!("crate::{folder}::{name}"))
    }

    /// The Rust for a layout file.
    pub fn translate(&self, text: &str) -> Result<String> {
        let mut rust = String::new();
        let tokens = tokens(text);
        let mut rest = tokens.as_slice();
        while !rest.is_empty() {
            let (docs, item) = split_docs(rest);
            let end = |token| {
                item.iter().position(|found| *found == token).ok_or(format!("missing `{token}`"))
            };
            rest = match item {
                ["struct", name, "{", ..] => {
                    let end = end("}")?;
                    rust += &(docs + &self.structure(name, &item[3..end])?);
                    &item[end + 1..]
                }
                ["const", glsl_type, name, "=", ..] => {
                    let end = end(";")?;
                    let value = self.expression(&item[4..end], glsl_type.starts_with(['f', 'v']));
                    let rust_type = self.rust_type(glsl_type)?;
                    writeln!(rust, "{docs}pub const {name}: {rust_type} = {value};")?;
                    &item[end + 1..]
                }
                [";", after @ ..] => after,
                [] => item,
                _ => {
                    let start = item[..item.len().min(4)].join(" ");
                    return Err(format!("`{start}`: a layout file holds only structs and constants that are not arrays").into());
                }
            };
        }
        Ok(rust)
    }

    fn structure(&self, name: &str, body: &[&str]) -> Result<String> {
        let mut fields = String::new();
        for declaration in body.split(|token| *token == ";") {
            let (docs, [glsl_type, declarators @ ..]) = split_docs(declaration) else { continue };
            for declarator in declarators.split(|token| *token == ",") {
                let (field, lengths) = declarator.split_first().ok_or("a field has no name")?;
                let mut rust_type = self.rust_type(glsl_type)?;
                let lengths = lengths.split(|token| *token == "]").rev();
                for length in lengths.filter(|length| !length.is_empty()) {
                    let length = self.expression(&length[1..], false);
                    rust_type = format!("[{rust_type}; ({length}) as usize]");
                }
                writeln!(fields, "{docs}pub r#{field}: {rust_type},")?;
            }
        }
        Ok(format!(
            "#[repr(C)]
            #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
            pub struct {name} {{\n{fields}}}
            impl Default for {name} {{ fn default() -> Self {{ bytemuck::Zeroable::zeroed() }} }}\n"
        ))
    }

    fn rust_type(&self, glsl: &str) -> Result<String> {
        let built_in = scalar(glsl).map(str::to_owned).or_else(|| composite(glsl));
        let rust = built_in.or_else(|| self.path(glsl));
        Ok(rust.ok_or(format!("the type `{glsl}` has no Rust form"))?)
    }

    fn expression(&self, tokens: &[&str], is_float: bool) -> String {
        let mut rust = String::new();
        // What closes each open bracket, and whether numbers within it are floats.
        let mut open: Vec<(String, bool)> = Vec::new();
        let mut tokens = tokens.iter().copied();
        while let Some(token) = tokens.next() {
            let is_float = open.last().map_or(is_float, |bracket| bracket.1);
            if let Some(target) = scalar(token) {
                tokens.next();
                rust += "((";
                open.push((format!(") as {target})"), false));
            } else if composite(token).is_some() {
                tokens.next();
                rust += "[";
                open.push(("]".into(), is_float));
            } else if token == "(" {
                rust += "(";
                open.push((")".into(), is_float));
            } else if token == ")" {
                rust += &open.pop().unwrap_or_default().0;
            } else if is_number(token) {
                rust += &number(token, is_float);
            } else {
                rust += &self.path(token).unwrap_or_else(|| token.replace('~', "!"));
            }
        }
        rust
    }

    /// Compile-time assertions that Rust lays these structs out as `shader` does.
    pub fn checks(&self, shader: &str, reflection: &Reflection) -> BTreeSet<String> {
        let mut checks = BTreeSet::new();
        let path = |id| self.path(reflection.name(id, None)?);
        let mut check = |path: &str, condition: String| {
            let message =
                format!("glsl/{shader} lays out {path} differently: declare its block `scalar`");
            checks.insert(format!("const _: () = assert!({condition}, {message:?});\n"));
        };
        for definition in &reflection.module.types_global_values {
            let Some(id) = definition.result_id else { continue };
            if let Some(stride) = reflection.decoration(id, None, Decoration::ArrayStride)
                && let Some(path) = definition.operands[0].id_ref_any().and_then(path)
            {
                check(&path, format!("size_of::<{path}>() == {stride}"));
            }
            // A struct that is only ever a local variable has no offsets.
            let offset = |member| reflection.decoration(id, Some(member), Decoration::Offset);
            if definition.class.opcode == Op::TypeStruct
                && offset(0).is_some()
                && let Some(path) = path(id)
            {
                check(&path, format!("size_of::<{path}>() == {}", reflection.size(id, None)));
                for member in 0..definition.operands.len() as u32 {
                    let field = reflection.name(id, Some(member));
                    if let Some((field, at)) = field.zip(offset(member)) {
                        check(&path, format!("std::mem::offset_of!({path}, r#{field}) == {at}"));
                    }
                }
            }
        }
        checks
    }
}

pub fn folder(file: &str) -> &str {
    file.split_once('/').map_or(file, |(folder, _)| folder)
}

fn scalar(glsl: &str) -> Option<&'static str> {
    Some(match glsl {
        "float" => "f32",
        "int" => "i32",
        "uint" => "u32",
        _ => return None,
    })
}

/// A vector, or a matrix as an array of columns.
fn composite(glsl: &str) -> Option<String> {
    let (stem, size) = glsl.split_at(glsl.find(['2', '3', '4'])?);
    let (columns, rows) = size.split_once('x').unwrap_or((size, size));
    match stem {
        "vec" => Some(format!("[f32; {size}]")),
        "ivec" => Some(format!("[i32; {size}]")),
        "uvec" => Some(format!("[u32; {size}]")),
        "mat" => Some(format!("[[f32; {rows}]; {columns}]")),
        _ => None,
    }
}

fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit() || first == '.')
}

fn number(token: &str, is_float: bool) -> String {
    if let Some(digits) = token.strip_suffix(['u', 'U']) {
        return if is_float { format!("{digits}.0") } else { format!("{digits}_u32") };
    }
    match token.trim_end_matches(['f', 'F']).parse::<f32>() {
        Ok(value) if is_float || token.contains(['.', 'e', 'E']) => format!("{value:?}"),
        _ => token.to_owned(),
    }
}

fn split_docs<'t, 'a>(tokens: &'t [&'a str]) -> (String, &'t [&'a str]) {
    let (docs, rest) =
        tokens.split_at(tokens.iter().take_while(|token| token.starts_with("///")).count());
    (docs.iter().flat_map(|line| [line, "\n"]).collect(), rest)
}

/// Words, numbers, punctuation and doc comments. Other comments and directives are dropped.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let word = |text: &str| text.find(|c| !is_word(c)).unwrap_or(text.len());
        let length = if first == '#' || rest.starts_with("//") {
            rest.find(['\r', '\n']).unwrap_or(rest.len())
        } else if rest.starts_with("/*") {
            rest.find("*/").map_or(rest.len(), |end| end + 2)
        } else if is_word(first) {
            let (head, tail) = rest.split_at(word(rest));
            let has_signed_exponent = is_number(head)
                && !head.starts_with("0x")
                && head.ends_with(['e', 'E'])
                && tail.starts_with(['+', '-']);
            head.len() + if has_signed_exponent { 1 + word(&tail[1..]) } else { 0 }
        } else {
            first.len_utf8()
        };
        let token = &rest[..length];
        if token.starts_with("///")
            || !(first == '#' || token.starts_with("//") || token.starts_with("/*"))
        {
            tokens.push(token);
        }
        rest = rest[length..].trim_start();
    }
    tokens
}
