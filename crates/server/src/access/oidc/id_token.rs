//! Checking an ID token.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use serde_json::Value;

const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub struct Expected<'a> {
    pub issuer: &'a str,
    pub client_id: &'a str,
    pub nonce: &'a str,
    pub now_seconds: f64,
}

/// The token's claims, if one of the provider's `keys` signed it for this very sign-in.
pub fn verify(token: &str, keys: &[Value], expected: &Expected) -> Result<Value, &'static str> {
    let json = |part| serde_json::from_slice::<Value>(&decode(part)?).ok();
    let parse = || {
        let (signed, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        Some((signed, decode(signature)?, json(header)?, json(claims)?))
    };
    let (signed, signature, header, claims) = parse().ok_or("is not a signed JWT")?;
    let algorithm = header["alg"].as_str().unwrap_or_default();
    let mut keys = keys.iter().filter(|key| key["use"] != "enc" && (key["alg"].is_null() || key["alg"] == algorithm));
    if !keys.any(|key| check_signature(algorithm, key, signed.as_bytes(), &signature).is_some()) {
        return Err("is not signed by one of the provider's keys with RS256, PS256, ES256, ES384 or EdDSA");
    }
    let audience = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
    let is_ours = audience.iter().any(|client| client == expected.client_id)
        && claims.get("azp").map_or(audience.len() == 1, |party| party == expected.client_id);
    let is_current = claims["exp"].as_f64().is_some_and(|end| end + CLOCK_SKEW_SECONDS > expected.now_seconds)
        && claims["nbf"].as_f64().is_none_or(|start| start - CLOCK_SKEW_SECONDS < expected.now_seconds);
    let checks = [
        (claims["iss"] == expected.issuer, "is from another issuer"),
        (is_ours, "is for another client"),
        (is_current, "is not valid at this time; check the clocks"),
        (claims["nonce"] == expected.nonce, "is from another sign-in"),
        (claims["sub"].as_str().is_some_and(|subject| !subject.is_empty()), "names nobody"),
    ];
    checks.into_iter().find(|(holds, _)| !holds).map_or(Ok(claims), |(_, fault)| Err(fault))
}

fn check_signature(algorithm: &str, key: &Value, message: &[u8], signature: &[u8]) -> Option<()> {
    let part = |name: &str| decode(key[name].as_str()?);
    let rsa = |padding| {
        // Some providers write the modulus with a sign byte.
        let n: Vec<u8> = part("n")?.into_iter().skip_while(|byte| *byte == 0).collect();
        RsaPublicKeyComponents { n, e: part("e")? }.verify(padding, message, signature).ok()
    };
    let curve = |curve| {
        UnparsedPublicKey::new(curve, [vec![4], part("x")?, part("y")?].concat()).verify(message, signature).ok()
    };
    match (algorithm, key["kty"].as_str()?) {
        ("RS256", "RSA") => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
        ("PS256", "RSA") => rsa(&signature::RSA_PSS_2048_8192_SHA256),
        ("ES256", "EC") => curve(&signature::ECDSA_P256_SHA256_FIXED),
        ("ES384", "EC") => curve(&signature::ECDSA_P384_SHA384_FIXED),
        ("EdDSA", "OKP") => UnparsedPublicKey::new(&signature::ED25519, part("x")?).verify(message, signature).ok(),
        _ => None,
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

#[cfg(test)]
mod tests {
    use ring::signature::{Ed25519KeyPair, KeyPair};
    use serde_json::json;

    use super::*;

    const EXPECTED: Expected = Expected { issuer: "https://id.test", client_id: "tower", nonce: "n", now_seconds: 1e3 };

    fn check(signer: u8, algorithm: &str, changes: Value) -> Result<Value, &'static str> {
        let pair = |seed| Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
        let mut claims = json!({"iss": "https://id.test", "aud": "tower", "exp": 1100, "nonce": "n", "sub": "u"});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let signed = [json!({"alg": algorithm}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let signed = signed.join(".");
        let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(pair(signer).sign(signed.as_bytes())));
        verify(&token, &[json!({"kty": "OKP", "x": BASE64_URL_SAFE_NO_PAD.encode(pair(1).public_key())})], &EXPECTED)
    }

    #[test]
    fn only_the_providers_own_token_for_this_sign_in_passes() {
        assert_eq!(check(1, "EdDSA", json!({})).unwrap()["sub"], "u");
        assert!(check(1, "EdDSA", json!({"aud": ["other", "tower"], "azp": "tower"})).is_ok());
        for (signer, algorithm, changes, fault) in [
            (2, "EdDSA", json!({}), "not signed"),
            (1, "none", json!({}), "not signed"),
            (1, "HS256", json!({}), "not signed"),
            (1, "EdDSA", json!({"iss": "https://other.test"}), "another issuer"),
            (1, "EdDSA", json!({"aud": "other"}), "another client"),
            (1, "EdDSA", json!({"aud": ["other", "tower"]}), "another client"),
            (1, "EdDSA", json!({"azp": "other"}), "another client"),
            (1, "EdDSA", json!({"exp": 900}), "at this time"),
            (1, "EdDSA", json!({"nbf": 1100}), "at this time"),
            (1, "EdDSA", json!({"nonce": null}), "another sign-in"),
            (1, "EdDSA", json!({"sub": ""}), "nobody"),
        ] {
            assert!(check(signer, algorithm, changes).unwrap_err().contains(fault), "{fault}");
        }
    }
}
