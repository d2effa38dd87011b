//! The two tokens, and the checks that a request must pass.

use std::io;

use axum::http::{HeaderMap, HeaderName, header, request::Parts};
use constant_time_eq::constant_time_eq;

use crate::util::{Error, ErrorCode, IoContext, Result};

/// What a token allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessLevel {
    /// Reading only.
    Read,
    /// Reading and writing.
    Review,
}

pub struct Tokens {
    read: String,
    review: String,
}

impl Tokens {
    pub fn generate() -> Result<Self> {
        Ok(Self { read: generate_secret()?, review: generate_secret()? })
    }

    pub fn get_token(&self, level: AccessLevel) -> &str {
        match level {
            AccessLevel::Read => &self.read,
            AccessLevel::Review => &self.review,
        }
    }

    fn find_level(&self, token: &str) -> Option<AccessLevel> {
        [AccessLevel::Read, AccessLevel::Review]
            .into_iter()
            .find(|level| constant_time_eq(self.get_token(*level).as_bytes(), token.as_bytes()))
    }

    /// Returns the level of the request's token. Fails unless the request is allowed.
    ///
    /// A write needs its token in a header, which a form or a link on another site cannot set.
    pub fn authorize_request(&self, request: &Parts) -> Result<AccessLevel> {
        let headers = &request.headers;
        let host = get_single_header(headers, header::HOST).filter(|host| is_loopback_host(host));
        let host = host.ok_or_else(|| build_access_error("the Host header is not a loopback address"))?;
        let header_token =
            get_single_header(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        if request.method.is_safe() {
            let query = request.uri.query().unwrap_or_default();
            let token = header_token.or_else(|| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
            let level = token.and_then(|token| self.find_level(token));
            return level.ok_or_else(|| build_access_error("the token is missing, or belongs to another server"));
        }
        if get_single_header(headers, header::ORIGIN).and_then(|origin| origin.strip_prefix("http://")) != Some(host) {
            return Err(build_access_error("a write needs the dashboard's own address in the Origin header"));
        }
        let level = header_token.and_then(|token| self.find_level(token)).filter(|level| *level == AccessLevel::Review);
        level.ok_or_else(|| build_access_error("a write needs the review token in the Authorization header"))
    }
}

/// Returns 128 bits from the system's random number generator, in hex.
pub fn generate_secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(io::Error::other).with_path_context("read", "random numbers".as_ref())?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn get_single_header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    let (Some(value), None) = (values.next(), values.next()) else { return None };
    value.to_str().ok()
}

/// Prevents DNS rebinding. Any port is accepted, because a tunnel changes it.
fn is_loopback_host(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback_name| name.eq_ignore_ascii_case(loopback_name))
}

fn build_access_error(message: &str) -> Error {
    Error::new(ErrorCode::Usage, message, "Open a URL that `git kitty dashboard` printed, with its token.")
}
