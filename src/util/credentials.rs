//! Keeping the credentials in URLs out of messages, logs and results.

use std::borrow::Cow;

/// Replaces the user information of each URL in `text` with `***`. A token may be in the user name, except for SSH.
pub fn redact_credentials(text: &str) -> Cow<'_, str> {
    let mut redacted = String::new();
    let mut copied_length = 0;
    for (index, separator) in text.match_indices("://") {
        let start = index + separator.len();
        let authority = text[start..].split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        if let Some((user_information, _)) = authority.rsplit_once('@')
            && (user_information.contains(':') || !text[..index].ends_with("ssh"))
        {
            redacted.extend([&text[copied_length..start], "***"]);
            copied_length = start + user_information.len();
        }
    }
    if copied_length == 0 { text.into() } else { (redacted + &text[copied_length..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_information_is_redacted_except_for_an_ssh_user_name() {
        for (text, expected) in [
            ("to 'https://ann:p@ss@host/a@b' or http://token@host", "to 'https://***@host/a@b' or http://***@host"),
            ("ssh://ann:password@host/r", "ssh://***@host/r"),
            ("ssh://git@host/r https://host/r ann@host", "ssh://git@host/r https://host/r ann@host"),
        ] {
            assert_eq!(redact_credentials(text), expected);
        }
    }
}
