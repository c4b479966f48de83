//! OAuth 2's client-credentials flow (RFC 6749, section 4.4).

use std::time::Duration;

use cofferdam_model::{Failure, FailureKind};
use http::{HeaderValue, Method, Request, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::LONGEST_VALUE;
use super::known::Form;
use super::proof::Fetch;
use crate::audit::Entry;
use crate::grants::OAuth2;
use crate::net::{Fault, Route, round_trip};
use crate::policy::refusal::shown;

/// A token is renewed when a tenth of its life is left, or this much, so that none expires on its way.
const LONGEST_MARGIN: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The only words of a server's that are shown: any others may quote the secret.
const ERRORS: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

/// A new token, and how long to use it.
pub(super) async fn token(
    fetch: &Fetch,
    client: &OAuth2,
) -> Result<(SecretString, Option<Duration>), Failure> {
    let (permit, url) = (&fetch.permit, &client.token_url);
    let (id, secret) = (fetch.line(&client.client_id).await?, fetch.line(&client.client_secret).await?);
    fetch.learn(secret.expose_secret(), &Form::Whole)?;
    let encoded = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    let mut form = "grant_type=client_credentials".to_owned();
    if !client.scopes.is_empty() {
        form += &format!("&scope={}", encoded(&client.scopes.join(" ")));
    }
    let mut request = Request::new(form.into());
    *request.method_mut() = Method::POST;
    *request.uri_mut() = client.target.clone();
    request.headers_mut().extend([
        (header::AUTHORIZATION, fetch.basic(&encoded(id.expose_secret()), &encoded(secret.expose_secret()))?),
        (header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
        (header::ACCEPT, HeaderValue::from_static("application/json")),
    ]);

    let failed = |kind, why: &str| Failure {
        kind,
        ..fetch.failure(&format!("got no token from {}: {why}", shown(&Method::POST, url)))
    };
    let audit = permit.shared.audit.as_ref();
    let mut entry = audit.map(|audit| audit.request("token", permit, &fetch.call, &Method::POST, url));
    let route = Route::for_tokens(&permit.http[fetch.grant], &client.origin, &permit.shared.network);
    let announce = || entry.as_mut().map_or(Ok(()), Entry::announce);
    let (status, body) = match round_trip(&route, &client.origin, request, LONGEST_VALUE, announce).await {
        Ok(reply) => reply,
        Err(Fault::Refused(refusal)) => {
            let reason = refusal.reason_and_help(&permit.holder, fetch.call.name, &Method::POST, url).0;
            entry.iter_mut().for_each(|entry| entry.refused(&reason));
            let help =
                "`token_url` follows the address rules, and the `private` setting, of its `http` block.";
            return Err(failed(FailureKind::Rejected, &reason).with_help(help.to_owned()));
        }
        Err(Fault::Transport { error, kind, detail, help }) => {
            entry.iter_mut().for_each(|entry| entry.failed(&error));
            return Err(failed(kind, &detail).with_help(help.map(String::from)));
        }
        Err(Fault::Credential(failure)) => return Err(failure),
        Err(Fault::Cancelled) => return Err(failed(FailureKind::Transient, "it was cancelled")),
    };
    if let Some(entry) = &mut entry {
        entry.answered(status);
        entry.received(body.len());
        entry.completed();
    }

    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    let usable = |key: &str| {
        reply[key]
            .as_str()
            .filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
    };
    for issued in ["access_token", "refresh_token", "id_token"].into_iter().filter_map(usable) {
        fetch.learn(issued, &Form::Whole)?;
    }
    if !status.is_success() {
        let passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        let code = ERRORS.iter().find(|code| reply["error"] == **code).map(|code| format!(" ({code})"));
        let why = format!("the server answered {}{}", status.as_u16(), code.unwrap_or_default());
        let failure = failed(if passing { FailureKind::Transient } else { FailureKind::Rejected }, &why);
        return Err(failure
            .with_help((!passing).then(|| "Check the `oauth2` block, and the client's secret.".to_owned())));
    }
    let is_bearer = reply["token_type"].as_str().is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
    let token = (usable("access_token").filter(|_| is_bearer))
        .ok_or_else(|| failed(FailureKind::Rejected, "the answer holds no bearer `access_token`"))?;
    // Some servers write the number as a string.
    let seconds = reply["expires_in"].as_f64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
    let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Ok((token.into(), life.map(|life| life - (life / 10).min(LONGEST_MARGIN))))
}
