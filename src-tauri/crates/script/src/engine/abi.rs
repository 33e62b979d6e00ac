//! QuickJS as its wasm build exports it. Values, strings and buffers are all addresses in the guest's memory.

use wasmtime::{AsContextMut, Instance, Memory, Result, TypedFunc, bail, format_err};

pub type Address = u32;

pub struct Abi {
    pub memory: Memory,
    malloc: TypedFunc<u32, Address>,
    free: TypedFunc<Address, ()>,
    free_value: TypedFunc<Address, ()>,
    new_string: TypedFunc<(Address, u32), Address>,
    get_string: TypedFunc<(Address, Address), Address>,
    free_string: TypedFunc<Address, ()>,
    eval: TypedFunc<(Address, u32, Address, u32), Address>,
    call: TypedFunc<(Address, Address, u32, Address), Address>,
    new_host_function: TypedFunc<(Address, u32, u32), Address>,
    is_exception: TypedFunc<Address, u32>,
    get_exception: TypedFunc<(), Address>,
    throw: TypedFunc<Address, Address>,
    is_job_pending: TypedFunc<(), u32>,
    execute_job: TypedFunc<(), i32>,
}

impl Abi {
    pub fn new(mut store: impl AsContextMut, instance: &Instance) -> Result<Self> {
        Ok(Self {
            memory: instance.get_memory(&mut store, "memory").ok_or_else(|| format_err!("the engine exports no memory"))?,
            malloc: instance.get_typed_func(&mut store, "wasm_malloc")?,
            free: instance.get_typed_func(&mut store, "wasm_free")?,
            free_value: instance.get_typed_func(&mut store, "qjs_free_value")?,
            new_string: instance.get_typed_func(&mut store, "qjs_new_string")?,
            get_string: instance.get_typed_func(&mut store, "qjs_get_string_len")?,
            free_string: instance.get_typed_func(&mut store, "qjs_free_cstring")?,
            eval: instance.get_typed_func(&mut store, "qjs_eval")?,
            call: instance.get_typed_func(&mut store, "qjs_call")?,
            new_host_function: instance.get_typed_func(&mut store, "qjs_new_host_function")?,
            is_exception: instance.get_typed_func(&mut store, "qjs_is_exception")?,
            get_exception: instance.get_typed_func(&mut store, "qjs_get_exception")?,
            throw: instance.get_typed_func(&mut store, "qjs_throw")?,
            is_job_pending: instance.get_typed_func(&mut store, "qjs_is_job_pending")?,
            execute_job: instance.get_typed_func(&mut store, "qjs_execute_pending_job")?,
        })
    }

    /// Grows the heap now by at least this much, leaving it free.
    pub fn reserve(&self, mut store: impl AsContextMut, bytes: u32) -> Result<()> {
        let block = self.malloc.call(&mut store, bytes)?;
        self.free.call(&mut store, block)
    }

    /// Copies bytes in, with the NUL after them that C expects.
    pub fn copy_in(&self, mut store: impl AsContextMut, bytes: &[u8]) -> Result<Address> {
        let address = self.malloc.call(&mut store, u32::try_from(bytes.len() + 1)?)?;
        if address == 0 {
            bail!("the engine could not allocate {} bytes", bytes.len());
        }
        self.memory.write(&mut store, address as usize, bytes)?;
        self.memory.write(&mut store, address as usize + bytes.len(), &[0])?;
        Ok(address)
    }

    pub fn read_word(&self, store: impl AsContextMut, address: Address) -> Result<u32> {
        let mut word = [0; 4];
        self.memory.read(store, address as usize, &mut word)?;
        Ok(u32::from_le_bytes(word))
    }

    pub fn read_c_string(&self, store: impl AsContextMut, address: Address) -> Result<String> {
        let rest = self.memory.data(&store).get(address as usize..).unwrap_or_default();
        Ok(std::ffi::CStr::from_bytes_until_nul(rest)?.to_string_lossy().into_owned())
    }

    pub fn release(&self, store: impl AsContextMut, value: Address) -> Result<()> {
        self.free_value.call(store, value)
    }

    pub fn string(&self, mut store: impl AsContextMut, text: &str) -> Result<Address> {
        let bytes = self.copy_in(&mut store, text.as_bytes())?;
        let value = self.new_string.call(&mut store, (bytes, u32::try_from(text.len())?))?;
        self.free.call(&mut store, bytes)?;
        Ok(value)
    }

    /// What JavaScript's `String(value)` gives.
    pub fn text(&self, mut store: impl AsContextMut, value: Address) -> Result<String> {
        let length_at = self.malloc.call(&mut store, 4)?;
        let start = self.get_string.call(&mut store, (value, length_at))?;
        if start == 0 {
            bail!("the engine could not turn a value into text");
        }
        let length = self.read_word(&mut store, length_at)? as usize;
        let bytes = self.memory.data(&store).get(start as usize..).and_then(|rest| rest.get(..length));
        let text = String::from_utf8_lossy(bytes.ok_or_else(|| format_err!("a string lies outside the memory"))?).into_owned();
        self.free_string.call(&mut store, start)?;
        self.free.call(&mut store, length_at)?;
        Ok(text)
    }

    pub fn eval(&self, mut store: impl AsContextMut, code: &str) -> Result<Address> {
        let (source, name) = (self.copy_in(&mut store, code.as_bytes())?, self.copy_in(&mut store, b"weft:boot")?);
        let value = self.eval.call(&mut store, (source, u32::try_from(code.len())?, name, 0))?;
        self.free.call(&mut store, source)?;
        self.free.call(&mut store, name)?;
        self.checked(store, value)
    }

    pub fn call(&self, mut store: impl AsContextMut, function: Address, arguments: &[Address]) -> Result<Address> {
        let list: Vec<u8> = arguments.iter().flat_map(|argument| argument.to_le_bytes()).collect();
        let list = self.copy_in(&mut store, &list)?;
        let value = self.call.call(&mut store, (function, function, u32::try_from(arguments.len())?, list))?;
        self.free.call(&mut store, list)?;
        self.checked(store, value)
    }

    /// A function whose calls arrive at the `host_call` import.
    pub fn host_function(&self, mut store: impl AsContextMut) -> Result<Address> {
        let name = self.copy_in(&mut store, b"host")?;
        self.new_host_function.call(&mut store, (name, 4, 2))
    }

    /// Makes `message` the pending exception, and gives what an import then returns.
    pub fn throw(&self, mut store: impl AsContextMut, message: &str) -> Result<Address> {
        let message = self.string(&mut store, message)?;
        let marker = self.throw.call(&mut store, message)?;
        self.release(&mut store, marker)?;
        self.release(&mut store, message)?;
        Ok(0)
    }

    /// Runs promise jobs until none is left, and tells whether there was any.
    pub fn run_jobs(&self, mut store: impl AsContextMut) -> Result<bool> {
        let any = self.is_job_pending.call(&mut store, ())? != 0;
        loop {
            match self.execute_job.call(&mut store, ())? {
                0 => return Ok(any),
                1.. => {}
                _ => return Err(self.exception(store)),
            }
        }
    }

    fn checked(&self, mut store: impl AsContextMut, value: Address) -> Result<Address> {
        if self.is_exception.call(&mut store, value)? == 0 { Ok(value) } else { Err(self.exception(store)) }
    }

    fn exception(&self, mut store: impl AsContextMut) -> wasmtime::Error {
        let thrown = self.get_exception.call(&mut store, ()).and_then(|thrown| self.text(&mut store, thrown));
        thrown.map_or_else(|error| error, wasmtime::Error::msg)
    }
}
