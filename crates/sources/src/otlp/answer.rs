use prost::Message;
use serde_json::json;

use super::{Encoding, Rejections, Signal};

#[derive(Message)]
struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    rejected: u64,
    #[prost(string, tag = "2")]
    error_message: String,
}

/// `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

/// The body of a 200: empty, or a partial success.
pub fn success_body(signal: Signal, encoding: Encoding, rejections: &Rejections) -> Vec<u8> {
    let partial_success = (rejections.count > 0).then(|| PartialSuccess {
        rejected: rejections.count,
        error_message: format!("{} refused, the first because of {}", rejections.count, rejections.first_reason),
    });
    let count_field = match signal {
        Signal::Traces => "rejectedSpans",
        Signal::Logs => "rejectedLogRecords",
        Signal::Metrics => "rejectedDataPoints",
    };
    match (encoding, partial_success) {
        (Encoding::Protobuf, partial_success) => ExportResponse { partial_success }.encode_to_vec(),
        (Encoding::Json, None) => b"{}".to_vec(),
        (Encoding::Json, Some(PartialSuccess { rejected, error_message })) => {
            json!({"partialSuccess": {count_field: rejected.to_string(), "errorMessage": error_message}})
                .to_string()
                .into()
        }
    }
}

/// The body of a refusal. `code` is a gRPC status code.
pub fn status_body(encoding: Encoding, code: i32, message: String) -> Vec<u8> {
    match encoding {
        Encoding::Protobuf => Status { code, message }.encode_to_vec(),
        Encoding::Json => json!({"code": code, "message": message}).to_string().into(),
    }
}
