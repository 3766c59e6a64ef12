//! Every call into the JVM.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use jni_sys::{_jmethodID, JNI_OK, JNI_VERSION_1_8, JNIEnv, JavaVM, jint, jobject, jvalue};
use parking_lot::Mutex;

// Each class loader has a copy of the library, and so its own of these.
static VM: AtomicPtr<JavaVM> = AtomicPtr::new(null_mut());
static RECEIVE: AtomicPtr<_jmethodID> = AtomicPtr::new(null_mut());
/// References dropped on a thread that the JVM does not know, for the next that it does to delete.
static ORPHANS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// This thread's way into the JVM. Only the JVM makes one, as it does the references below.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env<'a>(*mut JNIEnv, PhantomData<&'a ()>);

/// An object, or null, for the length of a native call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Local<'a>(jobject, PhantomData<&'a ()>);

/// A `byte[]`, or null, for the length of a native call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Bytes<'a>(jobject, PhantomData<&'a ()>);

impl Bytes<'_> {
    pub const NULL: Self = Self(null_mut(), PhantomData);
}

macro_rules! jni {
    ($env:expr, $function:ident $(, $argument:expr)*) => {
        ((**$env.0).v1_4.$function)($env.0 $(, $argument)*)
    };
}

impl<'a> Env<'a> {
    /// False with an exception pending.
    pub fn initialize(self, receiver_class: Local<'a>) -> bool {
        let (name, signature, mut vm) = (c"receive".as_ptr(), c"([B)[B".as_ptr(), null_mut());
        // SAFETY: `Native` passes a class, and the other pointers are to live values.
        let method = unsafe {
            jni!(self, GetJavaVM, &mut vm);
            jni!(self, GetMethodID, receiver_class.0, name, signature)
        };
        RECEIVE.store(method, Ordering::Release);
        VM.store(vm, Ordering::Release);
        !method.is_null()
    }

    /// `None` on a thread that is not Java's.
    fn current() -> Option<Self> {
        let (vm, mut env) = (VM.load(Ordering::Acquire), null_mut());
        // SAFETY: only a `Receiver` asks, and none is made before `initialize`. Any thread may ask.
        let status = unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_8) };
        (status == JNI_OK).then_some(Self(env.cast(), PhantomData))
    }

    /// Null counts as empty.
    pub fn read_bytes(self, array: Bytes<'a>) -> Vec<u8> {
        if array.0.is_null() {
            return Vec::new();
        }
        // SAFETY: `array` is a live `byte[]`, all of which is copied into room made for it.
        unsafe {
            let length = jni!(self, GetArrayLength, array.0);
            let mut bytes = Vec::<u8>::with_capacity(length as usize);
            jni!(self, GetByteArrayRegion, array.0, 0, length, bytes.as_mut_ptr().cast());
            bytes.set_len(length as usize);
            bytes
        }
    }

    /// Null, with an `OutOfMemoryError` pending, if the heap has no room.
    pub fn new_bytes(self, bytes: &[u8]) -> Bytes<'a> {
        // No array can be that long, so asking for it fails as it should.
        let length = jint::try_from(bytes.len()).unwrap_or(jint::MAX);
        // SAFETY: the array is as long as what is copied into it, which is within `bytes`.
        unsafe {
            let array = jni!(self, NewByteArray, length);
            if !array.is_null() {
                jni!(self, SetByteArrayRegion, array, 0, length, bytes.as_ptr().cast());
            }
            Bytes(array, PhantomData)
        }
    }

    /// # Safety
    /// The memory stays valid for good.
    pub unsafe fn new_direct_buffer(self, start: *mut u8, length: usize) -> jobject {
        // SAFETY: as required above.
        unsafe { jni!(self, NewDirectByteBuffer, start.cast(), length as i64) }
    }

    /// `object` is an `io.zoolet.Receiver`, or null.
    pub fn receiver(self, object: Local<'a>) -> Option<Receiver> {
        if object.0.is_null() {
            return None;
        }
        let orphans = std::mem::take(&mut *ORPHANS.lock());
        // SAFETY: each orphan is a global reference that nothing else has, and `object` is live.
        let global = unsafe {
            orphans.into_iter().for_each(|each| jni!(self, DeleteGlobalRef, each as jobject));
            jni!(self, NewGlobalRef, object.0)
        };
        (!global.is_null()).then(|| Receiver(global as usize))
    }

    /// Whether there was one.
    fn clear_exception(self) -> bool {
        // SAFETY: both may be called at any time.
        unsafe {
            let is_pending = jni!(self, ExceptionCheck);
            if is_pending {
                jni!(self, ExceptionClear);
            }
            is_pending
        }
    }
}

/// A Java object that takes messages, kept from the garbage collector until this is dropped.
pub struct Receiver(usize);

impl Receiver {
    /// Gives its answer, if it has one. It gets null for a message that the heap has no room for.
    ///
    /// Callbacks and the steps of calls run only on threads that came from Java, and this leaves
    /// neither a reference nor an exception behind on them.
    pub fn send(&self, message: &[u8]) -> Option<Vec<u8>> {
        let env = Env::current()?;
        let array = env.new_bytes(message).0;
        if array.is_null() {
            env.clear_exception();
        }
        let (object, method) = (self.0 as jobject, RECEIVE.load(Ordering::Acquire));
        // SAFETY: the method is the object's, takes a `byte[]` and gives one. Both references are
        // this function's own to delete.
        unsafe {
            let answer = jni!(env, CallObjectMethodA, object, method, &jvalue { l: array });
            let has_failed = env.clear_exception();
            jni!(env, DeleteLocalRef, array);
            (!has_failed && !answer.is_null()).then(|| {
                let bytes = env.read_bytes(Bytes(answer, PhantomData));
                jni!(env, DeleteLocalRef, answer);
                bytes
            })
        }
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        match Env::current() {
            // SAFETY: it is a global reference, and this is its one owner.
            Some(env) => unsafe { jni!(env, DeleteGlobalRef, self.0 as jobject) },
            None => ORPHANS.lock().push(self.0),
        }
    }
}
