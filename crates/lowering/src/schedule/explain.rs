//! What a schedule does, and why.
