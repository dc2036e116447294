//! Runtower's block log and derived tables.
