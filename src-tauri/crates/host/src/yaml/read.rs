//! Typed reading. The wanted type settles what YAML leaves open (`id: 4` as text, `yes` as true, an empty key as an empty
//! list), and the known field names reveal a key in another letter case or with a typo, which would otherwise be ignored.

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;
use weft_contracts::secrets::without_secrets;

use super::{Kind, Node, YamlError};
use crate::spelling;

impl Node {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, YamlError> {
        T::deserialize(self).map_err(|error| YamlError { line: error.line.or(Some(self.line)), ..error })
    }

    /// A map's entries under the names in `fields`. Keys that resemble none of them are passed on as they are.
    pub fn fields<'a>(&'a self, fields: &[&'a str]) -> Result<Vec<(&'a str, &'a Node)>, YamlError> {
        let entries = self.entries();
        let absent = fields.iter().copied().filter(|field| !entries.iter().any(|(key, _)| key.key() == *field));
        let mut named: Vec<(&str, &Node)> = Vec::new();
        for (key, value) in &entries {
            let name = match spelling::find_word(key.key(), fields.iter().copied()) {
                Some(field) => field,
                None => match spelling::find_typo(key.key(), absent.clone()) {
                    Some(meant) => return Err(key.error(format!("there is no key `{}`. Did you mean `{meant}`?", key.key()))),
                    None => key.key(),
                },
            };
            if named.iter().any(|(earlier, _)| *earlier == name) {
                return Err(key.error(format!("`{name}` appears twice. Keep one of the two.")));
            }
            named.push((name, value));
        }
        Ok(named)
    }

    fn mismatch(&self, wanted: &str) -> YamlError {
        match &self.kind {
            Kind::Js(_) => self.error("`!!js` cannot be used here. Write the plain value."),
            Kind::List(_) => self.error(format!("expected {wanted}, but found a list.")),
            Kind::Map(_) => self.error(format!("expected {wanted}, but found `key: value` pairs.")),
            _ if self.is_null() => self.error(format!("expected {wanted}, but the value is missing.")),
            Kind::Plain(text) | Kind::Text(text) => self
                .error(format!("expected {wanted}, but found `{}`.", without_secrets(text).chars().take(40).collect::<String>())),
        }
    }
}

impl<'de> IntoDeserializer<'de, YamlError> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
            let number = self.text().and_then(|text| text.trim().replace('_', "").parse::<serde_json::Number>().ok());
            let number = number.ok_or_else(|| self.mismatch("a number in plain digits, such as 128000"))?;
            number.deserialize_any(visitor).map_err(|error| self.error(error))
        }
    )*};
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = YamlError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match &self.kind {
            Kind::Js(_) => Err(self.mismatch("")),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
            _ => self.to_value().deserialize_any(visitor).map_err(|error| self.error(error)),
        }
    }

    numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i32 deserialize_i64);
    numbers!(deserialize_f32 deserialize_f64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        visitor.visit_borrowed_str(self.text().filter(|_| !self.is_null()).ok_or_else(|| self.mismatch("text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, YamlError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        if !matches!(self.kind, Kind::List(_)) && !self.is_null() {
            return Err(self.mismatch("a list, with `- ` before each item"));
        }
        visitor.visit_seq(serde::de::value::SeqDeserializer::new(self.items().iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        if !matches!(self.kind, Kind::Map(_)) && !self.is_null() {
            return Err(self.mismatch("`key: value` pairs"));
        }
        let mut entries = self.fields(fields)?;
        // A field left empty takes its default. In a map of the user's own keys, null is a value.
        entries.retain(|(_, value)| fields.is_empty() || !value.is_null());
        let result = visitor.visit_map(Entries { rest: entries.into_iter(), current: None });
        result.map_err(|error| YamlError { line: error.line.or(Some(self.line)), ..error })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        match self.text() {
            Some(text) => {
                visitor.visit_enum(spelling::find_word(text, variants.iter().copied()).unwrap_or(text).into_deserializer())
            }
            None => self.to_value().deserialize_enum(name, variants, visitor).map_err(|error| self.error(error)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any!(i8 i16 char bytes byte_buf unit unit_struct tuple tuple_struct identifier);
}

struct Entries<'de> {
    rest: std::vec::IntoIter<(&'de str, &'de Node)>,
    current: Option<(&'de str, &'de Node)>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = YamlError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, YamlError> {
        self.current = self.rest.next();
        let Some((key, value)) = self.current else { return Ok(None) };
        seed.deserialize(key.into_deserializer()).map(Some).map_err(|error: YamlError| value.error(error))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, YamlError> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        seed.deserialize(value).map_err(|error| match error.line {
            Some(line) if line != value.line || value.text().is_none() => error,
            _ => value.error(format!("`{key}`: {error}")),
        })
    }
}
