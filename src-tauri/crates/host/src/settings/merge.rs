//! Laying a change over the file's own value, so that what Weft does not know of stays.

use serde_json::{Map, Value};

use super::parse::INPUT;
use crate::{spelling, yaml};

/// The key under which the file holds `name`, which may be spelt `base_url` where Weft says `baseURL`.
fn key_on_disk(disk: &Map<String, Value>, known: &Value, name: &str) -> String {
    let is_other_spelling =
        |key: &&String| known.get(name).is_some() && known.get(key).is_none() && spelling::is_same_word(key, name);
    disk.keys().filter(|_| !disk.contains_key(name)).find(is_other_spelling).map_or(name, String::as_str).to_owned()
}

pub(super) fn assign(disk: &mut Value, known: &Value, path: &[&str], value: Option<&Value>) {
    let Some((name, rest)) = path.split_first() else {
        return value.into_iter().for_each(|value| merge(disk, known, value));
    };
    if !disk.is_object() && value.is_some() {
        *disk = Map::new().into();
    }
    let Value::Object(map) = disk else { return };
    let key = key_on_disk(map, known, name);
    if value.is_none() && rest.is_empty() {
        map.shift_remove(&key);
    } else if value.is_some() || map.contains_key(&key) {
        assign(map.entry(key).or_insert(Value::Null), &known[name], rest, value);
    }
}

/// Applies to `disk` only what differs between `known` (the settings as Weft last read them) and `wanted`. What Weft does
/// not know of, be it an unknown key or an edit made a moment ago, stays.
fn merge(disk: &mut Value, known: &Value, wanted: &Value) {
    match (disk, wanted) {
        (Value::Object(disk), Value::Object(wanted)) => {
            for name in known.as_object().into_iter().flat_map(Map::keys).filter(|name| !wanted.contains_key(*name)) {
                disk.shift_remove(&key_on_disk(disk, known, name));
                if name == "images" && disk.contains_key(INPUT) {
                    disk.insert(name.clone(), false.into());
                }
            }
            for (name, value) in wanted.iter().filter(|(name, value)| known.get(name) != Some(value)) {
                merge(disk.entry(key_on_disk(disk, known, name)).or_insert(Value::Null), &known[name], value);
            }
        }
        (Value::Array(disk), Value::Array(wanted)) if wanted.iter().all(|item| item.get("id").is_some()) => {
            let known = known.as_array().map_or(&[][..], Vec::as_slice);
            let mut rest = std::mem::take(disk);
            for item in wanted {
                let mut merged = position_by_id(&rest, item).map_or(Value::Null, |index| rest.remove(index));
                merge(&mut merged, position_by_id(known, item).map_or(&Value::Null, |index| &known[index]), item);
                disk.push(merged);
            }
            disk.extend(
                rest.into_iter().filter(|item| item.get("id").is_some() && !known.iter().any(|other| has_id_of(item, other))),
            );
        }
        (disk, _) => *disk = wanted.clone(),
    }
}

fn position_by_id(items: &[Value], item: &Value) -> Option<usize> {
    items.iter().position(|other| has_id_of(other, item))
}

fn has_id_of(on_disk: &Value, item: &Value) -> bool {
    item["id"].as_str().map_or(on_disk["id"] == item["id"], |id| yaml::is_scalar(&on_disk["id"], id))
}
