//! Runtower's readers for OTLP and agent telemetry conventions.
