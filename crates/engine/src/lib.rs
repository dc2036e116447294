//! Runtower's fold, totals, commands and findings.
