//! The real binary, over HTTP, on a scratch data folder.

mod access;
mod agentskit;
mod approvals;
mod cli_connect;
mod cli_hook;
mod cli_import;
mod cli_read;
mod commands;
mod correlation;
mod files;
mod findings;
mod hook_control;
mod limits;
mod otlp;
mod payloads;
mod recordings;
mod run_list;
mod search;
mod secrets;
mod session_recordings;
mod sessions;
mod settings;
mod storage;
mod stream;
mod support;
mod usage;
