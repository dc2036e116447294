//! Cursor, from its documentation. Its narrower events, such as `beforeShellExecution`, repeat `preToolUse` without
//! a call id, so they stay evidence.

use super::{Account, Class, Hook, Lane, Reader};

pub struct Cursor;

impl Reader for Cursor {
    fn hook(&self, hook: &Hook, account: &mut Account) {
        if hook.name == "afterAgentResponse" {
            account.mark(Class::Message, Lane::HookEnd).said(hook.text(&["text"]));
        }
    }
}
