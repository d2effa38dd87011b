//! Parses library enums as arguments, so that the library does not depend on clap.

use std::{error::Error, str::FromStr};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

/// Returns a parser for the variants of `T`. Help and completions list them, each with its text from `get_help`.
pub fn build_enum_parser<T>(get_help: fn(&T) -> Option<&'static str>) -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Copy + Send + Sync + Into<&'static str> + FromStr<Err: Error + Send + Sync>,
{
    let values = T::VARIANTS.iter().map(|variant| {
        let value = PossibleValue::new(Into::<&str>::into(*variant));
        match get_help(variant) {
            Some(help) => value.help(help),
            None => value,
        }
    });
    PossibleValuesParser::new(values).try_map(|name| name.parse::<T>())
}
