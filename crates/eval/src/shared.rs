//! A counted reference whose chains can be dropped however long they are.

use std::ops::Deref;
use std::rc::Rc;

use itir::limits::deep;

/// An [`Rc`] that drops its contents on a stack with room. It is `None` only while it is dropped.
pub(crate) struct Shared<T>(Option<Rc<T>>);

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Shared(Some(Rc::new(value)))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().expect("only `drop` takes the contents")
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        if let Some(last) = self.0.take_if(|contents| Rc::strong_count(contents) == 1) {
            deep(|| drop(last));
        }
    }
}
