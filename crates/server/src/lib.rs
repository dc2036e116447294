//! Runtower's pipeline, HTTP and gRPC interfaces and embedded page.
