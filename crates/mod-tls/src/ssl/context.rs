//! `_SSLContext`: the settings, keys and trusted certificates that connections share.
//!
//! Invariant: host names are checked only if certificates are, so one cannot be on with the other off.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::certificate::Certificate;
use super::connection::{Connection, Transport};
use super::errors::{self, check};
use super::transport::MemoryBio;
use super::{DEFAULT_CIPHERS, c_path, callbacks};
use crate::sys::*;

const TLS: i32 = 2;
pub const TLS_CLIENT: i32 = 16;
pub const TLS_SERVER: i32 = 17;
const LOWEST: c_int = -2;
const HIGHEST: c_int = -1;
pub const WORKAROUNDS: u64 = SSL_OP_ALL & !SSL_OP_DONT_INSERT_EMPTY_FRAGMENTS;
const DEFAULT_OPTIONS: u64 = WORKAROUNDS | SSL_OP_NO_SSLv3 | SSL_OP_NO_COMPRESSION | SSL_OP_CIPHER_SERVER_PREFERENCE;
const VERSION_OPTIONS: u64 =
    SSL_OP_NO_SSLv3 | SSL_OP_NO_TLSv1 | SSL_OP_NO_TLSv1_1 | SSL_OP_NO_TLSv1_2 | SSL_OP_NO_TLSv1_3;
/// The modes behind `CERT_NONE`, `CERT_OPTIONAL` and `CERT_REQUIRED`.
const VERIFY_MODES: [c_int; 3] = [SSL_VERIFY_NONE, SSL_VERIFY_PEER, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT];
/// The statistics of the session cache, whose requests to `SSL_CTX_ctrl` count up from 20.
const STATISTICS: &str = "number connect connect_good connect_renegotiate accept accept_good accept_renegotiate hits - misses timeouts cache_full";

/// The settings that TLS connections share: _SSLContext(protocol).
#[py_class("_ssl._SSLContext", subclassable)]
pub struct Context {
    context: Owned<SSL_CTX>,
    pub protocol: i32,
    pub checks_hostname: Cell<bool>,
    pub host_flags: Cell<c_uint>,
    pub post_handshake_auth: Cell<bool>,
    /// The names for ALPN, each after its length.
    pub protocols: Field<Vec<u8>>,
    pub key_log: RefCell<Option<File>>,
    key_log_path: Field<Option<Obj>>,
    pub sni_callback: Field<Option<Obj>>,
    pub message_callback: Field<Option<Obj>>,
    pub client_key_callback: Field<Option<Obj>>,
    pub server_key_callback: Field<Option<Obj>>,
}

fn deprecated(what: &str) -> PyResult<()> {
    // The level skips the method of `ssl.SSLContext` that came here.
    let arguments = [what.into_obj(), exc::DeprecationWarning.class().to_obj(), Obj::int(2)];
    interpreter().import_from("_warnings", name!("warn"))?.call(&arguments).map(drop)
}

fn callback(value: Option<&Obj>, complaint: &str) -> PyResult<Option<Obj>> {
    match value.ok_or_else(|| error!(AttributeError, "attribute cannot be deleted"))? {
        value if value.is_none() => Ok(None),
        value if value.is_callable() => Ok(Some(value.clone())),
        _ => Err(type_error!("{complaint}")),
    }
}

/// A cipher's name, the protocol that defines it, and its secret bits.
///
/// # Safety
/// The cipher must be valid.
pub unsafe fn summarize_cipher(cipher: *const SSL_CIPHER) -> (Option<String>, Option<String>, c_int) {
    // SAFETY: the caller's promise.
    unsafe {
        (
            text(SSL_CIPHER_get_name(cipher)),
            text(SSL_CIPHER_get_version(cipher)),
            SSL_CIPHER_get_bits(cipher, null_mut()),
        )
    }
}

impl Context {
    pub fn get(&self) -> *mut SSL_CTX {
        self.context.get()
    }

    /// Makes a request that takes only a number.
    fn control(&self, request: c_int, number: c_int) -> c_long {
        // SAFETY: the context is valid, and no caller's request reads the pointer.
        unsafe { SSL_CTX_ctrl(self.get(), request, number.into(), null_mut()) }
    }

    fn parameters(&self) -> *mut X509_VERIFY_PARAM {
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_get0_param(self.get()) }
    }

    fn limit_version(&self, request: c_int, version: c_int) -> PyResult<()> {
        if ![TLS, TLS_CLIENT, TLS_SERVER].contains(&self.protocol) {
            return Err(value_error!(
                "The context's protocol doesn't support modification of highest and lowest version."
            ));
        }
        let is_minimum = request == SSL_CTRL_SET_MIN_PROTO_VERSION;
        let number = match version {
            SSL3_VERSION..=TLS1_1_VERSION => {
                let name = ["SSLv3", "TLSv1", "TLSv1_1"][(version - SSL3_VERSION) as usize];
                deprecated(&format!("ssl.TLSVersion.{name} is deprecated")).map(|()| version)?
            }
            TLS1_2_VERSION | TLS1_3_VERSION => version,
            LOWEST | HIGHEST if is_minimum == (version == LOWEST) => 0,
            LOWEST => TLS1_VERSION,
            HIGHEST => TLS1_3_VERSION,
            _ => return Err(value_error!("Unsupported TLS/SSL version {version:#x}")),
        };
        if self.control(request, number) == 0 {
            Err(value_error!("Unsupported protocol version {version:#x}"))
        } else {
            Ok(())
        }
    }

    /// The certificates in the store, each with whether it is an authority's, and the number of revocation lists.
    fn stored(&self) -> (Vec<(Certificate, bool)>, usize) {
        // SAFETY: the store cannot change while the interpreter lock is held.
        unsafe {
            let objects = items::<X509_OBJECT>(X509_STORE_get0_objects(SSL_CTX_get_cert_store(self.get())));
            let certificates = objects.iter().filter_map(|&object| Certificate::share(X509_OBJECT_get0_X509(object)));
            let lists = objects.iter().filter(|&&object| !X509_OBJECT_get0_X509_CRL(object).is_null()).count();
            (
                certificates
                    .map(|own| (X509_check_ca(own.0.get()) != 0, own))
                    .map(|(is_ca, own)| (own, is_ca))
                    .collect(),
                lists,
            )
        }
    }
}

#[py_methods]
impl Context {
    fn __new__(class: &Type, protocol: i32) -> PyResult<Ref<Self>> {
        let version = match protocol {
            TLS_CLIENT | TLS_SERVER => None,
            TLS..=5 => {
                deprecated(&format!(
                    "ssl.PROTOCOL_{} is deprecated",
                    ["TLS", "TLSv1", "TLSv1_1", "TLSv1_2"][(protocol - TLS) as usize]
                ))?;
                (protocol != TLS).then_some(SSL3_VERSION + protocol - TLS)
            }
            _ => return Err(value_error!("invalid or unsupported protocol version {protocol}")),
        };
        openssl_sys::init();
        // SAFETY: the context is new, and copies the string.
        let context = unsafe {
            let context = Owned::new(SSL_CTX_new(TLS_method()), SSL_CTX_free).ok_or_else(errors::latest)?;
            SSL_CTX_set_options(context.get(), DEFAULT_OPTIONS);
            check(SSL_CTX_set_cipher_list(context.get(), DEFAULT_CIPHERS.as_ptr()))?;
            context
        };
        let (checks_hostname, host_flags, post_handshake_auth, protocols, key_log, key_log_path) = Default::default();
        let [sni_callback, message_callback, client_key_callback, server_key_callback] = Default::default();
        let own = Self {
            context,
            protocol,
            checks_hostname,
            host_flags,
            post_handshake_auth,
            protocols,
            key_log,
            key_log_path,
            sni_callback,
            message_callback,
            client_key_callback,
            server_key_callback,
        };
        own.control(SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS as c_int);
        own.control(SSL_CTRL_SET_MIN_PROTO_VERSION, version.unwrap_or(TLS1_2_VERSION));
        own.control(SSL_CTRL_SET_MAX_PROTO_VERSION, version.unwrap_or(0));
        own.set_verify_flags(own.verify_flags() | X509_V_FLAG_TRUSTED_FIRST)?;
        own.set_host_flags(X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        own.set_check_hostname(protocol == TLS_CLIENT)?;
        Ref::new_of(class, own)
    }

    fn __delattr__(this: &Obj, name: &Obj) -> PyResult<()> {
        super::delete_attribute(this, name.attribute_name()?)
    }

    fn _wrap_socket(
        this: &Ref<Self>,
        #[arg(named)] sock: &Obj,
        server_side: bool,
        #[arg(none)] server_hostname: Option<Ref<Str>>,
        #[arg(keyword, none)] owner: Option<&Obj>,
        #[arg(none)] session: Option<&Obj>,
    ) -> PyResult<Ref<Connection>> {
        Connection::new(this, Transport::Socket(sock), server_side, server_hostname, owner, session)
    }

    fn _wrap_bio(
        this: &Ref<Self>,
        #[arg(named)] incoming: &MemoryBio,
        outgoing: &MemoryBio,
        server_side: bool,
        #[arg(none)] server_hostname: Option<Ref<Str>>,
        #[arg(keyword, none)] owner: Option<&Obj>,
        #[arg(none)] session: Option<&Obj>,
    ) -> PyResult<Ref<Connection>> {
        Connection::new(this, Transport::Memory(incoming, outgoing), server_side, server_hostname, owner, session)
    }

    /// Load a certificate with its chain, and its private key.
    fn load_cert_chain(
        &self,
        #[arg(named)] certfile: &Obj,
        #[arg(none)] keyfile: Option<&Obj>,
        #[arg(none)] password: Option<&Obj>,
    ) -> PyResult<()> {
        self.load_chain(certfile, keyfile, password)
    }

    /// Trust the authorities in a file, in a folder, or in PEM text or DER bytes.
    fn load_verify_locations(
        &self,
        #[arg(named, none)] cafile: Option<&Obj>,
        #[arg(none)] capath: Option<&Obj>,
        #[arg(none)] cadata: Option<&Obj>,
    ) -> PyResult<()> {
        let [file, folder] = [(cafile, "cafile"), (capath, "capath")]
            .map(|(path, name)| path.map(|path| c_path(path, name)).transpose());
        let (file, folder) = (file?, folder?);
        cadata.map_or(Ok(()), |data| self.load_authorities(data))?;
        match cafile.or(capath) {
            Some(_) => self.load_locations(file.as_deref(), folder.as_deref()),
            None => cadata.map(drop).ok_or_else(|| type_error!("cafile, capath and cadata cannot be all omitted")),
        }
    }

    /// Trust the authorities that the system does.
    fn set_default_verify_paths(&self) {
        self.load_system_store();
    }

    /// Load the parameters for Diffie-Hellman key exchange from a file.
    fn load_dh_params(&self, path: &Obj) -> PyResult<()> {
        self.load_parameters(path)
    }

    /// Choose the one curve for key exchange.
    fn set_ecdh_curve(&self, name: &Obj) -> PyResult<()> {
        // SAFETY: the name is a C string, and the list has one number.
        match unsafe { OBJ_txt2nid(c_path(name, "name")?.as_ptr()) } {
            0 => Err((take_error(), value_error!("unknown elliptic curve name {}", name.repr()?)).1),
            nid => {
                // SAFETY: as above.
                check(unsafe { SSL_CTX_ctrl(self.get(), SSL_CTRL_SET_GROUPS, 1, [nid].as_mut_ptr().cast()) } as c_int)
            }
        }
    }

    /// Choose the ciphers for TLS 1.2 and earlier, in OpenSSL's notation.
    fn set_ciphers(&self, cipherlist: &str) -> PyResult<()> {
        // SAFETY: the list is a C string.
        check(unsafe { SSL_CTX_set_cipher_list(self.get(), c_text(cipherlist)?.as_ptr()) })
            .map_err(|_| errors::plain("No cipher can be selected."))
    }

    /// A dict for each cipher that is enabled.
    fn get_ciphers(&self) -> PyResult<Vec<Ref<Dict>>> {
        // SAFETY: the ciphers are constants, and the description stays within its buffer.
        unsafe {
            let describe = |cipher: *mut SSL_CIPHER| {
                let (dict, (name, protocol, strength), mut bits, mut buffer) =
                    (Dict::new(), summarize_cipher(cipher), 0, [0; 512]);
                SSL_CIPHER_get_bits(cipher, &mut bits);
                let long_name = |nid| (nid != NID_undef).then(|| text(OBJ_nid2ln(nid))).into_obj();
                let fields = [
                    ("id", SSL_CIPHER_get_id(cipher).into_obj()),
                    ("name", name.into_obj()),
                    ("protocol", protocol.into_obj()),
                    (
                        "description",
                        text(SSL_CIPHER_description(cipher, buffer.as_mut_ptr(), 511))
                            .as_deref()
                            .map(str::trim_end)
                            .into_obj(),
                    ),
                    ("strength_bits", strength.into_obj()),
                    ("alg_bits", bits.into_obj()),
                    ("aead", (SSL_CIPHER_is_aead(cipher) != 0).into_obj()),
                    ("symmetric", long_name(SSL_CIPHER_get_cipher_nid(cipher))),
                    ("digest", long_name(SSL_CIPHER_get_digest_nid(cipher))),
                    ("kea", long_name(SSL_CIPHER_get_kx_nid(cipher))),
                    ("auth", long_name(SSL_CIPHER_get_auth_nid(cipher))),
                ];
                fields.into_iter().try_for_each(|(key, value)| dict.set_str(key, value)).map(|()| dict)
            };
            items(SSL_CTX_get_ciphers(self.get())).into_iter().map(describe).collect()
        }
    }

    fn _set_alpn_protocols(&self, protos: Buffer) -> PyResult<()> {
        let length = protos
            .len()
            .try_into()
            .map_err(|_| error!(OverflowError, "protocols longer than {} bytes", c_uint::MAX))?;
        self.protocols.set(protos.to_vec());
        // SAFETY: the pointer and the length describe the buffer, which is copied.
        unsafe {
            SSL_CTX_set_alpn_select_cb__fixed_rust(self.get(), Some(callbacks::choose_protocol), null_mut());
            if SSL_CTX_set_alpn_protos(self.get(), protos.as_ptr(), length) == 0 { Ok(()) } else { Err(memory_error()) }
        }
    }

    /// Set the function that gives a client its identity and pre-shared key.
    fn set_psk_client_callback(&self, #[arg(named, name = "callback")] function: &Obj) -> PyResult<()> {
        if self.protocol == TLS_SERVER {
            return Err(errors::with_message("Cannot add PSK client callback to a PROTOCOL_TLS_SERVER context"));
        }
        self.client_key_callback.set(callback(Some(function), "callback must be callable")?);
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_set_psk_client_callback(self.get(), (!function.is_none()).then_some(callbacks::client_key)) };
        Ok(())
    }

    /// Set the function that gives a server the pre-shared key of an identity.
    fn set_psk_server_callback(
        &self,
        #[arg(named, name = "callback")] function: &Obj,
        #[arg(none)] identity_hint: Option<&str>,
    ) -> PyResult<()> {
        if self.protocol == TLS_CLIENT {
            return Err(errors::with_message("Cannot add PSK server callback to a PROTOCOL_TLS_CLIENT context"));
        }
        let hint = identity_hint.map(c_text).transpose()?;
        self.server_key_callback.set(callback(Some(function), "callback must be callable")?);
        // SAFETY: the context is valid, and the hint is null or a C string.
        unsafe {
            SSL_CTX_set_psk_server_callback(self.get(), (!function.is_none()).then_some(callbacks::server_key));
            check(SSL_CTX_use_psk_identity_hint(self.get(), hint.as_deref().map_or(null(), CStr::as_ptr)))
                .map_err(|_| value_error!("failed to set server identity hint"))
        }
    }

    /// The statistics of the session cache.
    fn session_stats(&self) -> PyResult<Ref<Dict>> {
        let (dict, mut names) = (Dict::new(), STATISTICS.split(' ').zip(20..).filter(|(name, _)| *name != "-"));
        names.try_for_each(|(name, request)| dict.set_str(name, self.control(request, 0))).map(|()| dict)
    }

    /// How many certificates, revocation lists and authorities are loaded.
    fn cert_store_stats(&self) -> PyResult<Ref<Dict>> {
        let (dict, (certificates, lists)) = (Dict::new(), self.stored());
        let counts = [
            ("x509", certificates.len()),
            ("crl", lists),
            ("x509_ca", certificates.iter().filter(|(_, is_ca)| *is_ca).count()),
        ];
        counts.into_iter().try_for_each(|(name, count)| dict.set_str(name, count)).map(|()| dict)
    }

    /// The authorities that are loaded, as dicts or as DER bytes.
    fn get_ca_certs(&self, #[arg(named, default = false)] binary_form: bool) -> PyResult<Vec<Obj>> {
        let authorities = self.stored().0.into_iter().filter(|(_, is_ca)| *is_ca);
        authorities
            .map(|(own, _)| if binary_form { own.der().map(Obj::from) } else { own.get_info().map(Obj::from) })
            .collect()
    }

    #[py(getter)]
    fn protocol(&self) -> i32 {
        self.protocol
    }

    #[py(getter)]
    fn security_level(&self) -> c_int {
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_get_security_level(self.get()) }
    }

    #[py(getter)]
    fn check_hostname(&self) -> bool {
        self.checks_hostname.get()
    }

    #[py(setter)]
    fn set_check_hostname(&self, value: bool) -> PyResult<()> {
        self.checks_hostname.set(value);
        if value && self.verify_mode() == 0 { self.set_verify_mode(2) } else { Ok(()) }
    }

    #[py(getter)]
    fn verify_mode(&self) -> usize {
        // SAFETY: the context is valid.
        let mode = unsafe { SSL_CTX_get_verify_mode(self.get()) } & VERIFY_MODES[2];
        VERIFY_MODES.iter().position(|&known| known == mode).unwrap_or(0)
    }

    #[py(setter)]
    fn set_verify_mode(&self, value: i32) -> PyResult<()> {
        let mode = *VERIFY_MODES.get(value as usize).ok_or_else(|| value_error!("invalid value for verify_mode"))?;
        if value == 0 && self.checks_hostname.get() {
            return Err(value_error!("Cannot set verify_mode to CERT_NONE when check_hostname is enabled."));
        }
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_set_verify(self.get(), mode, None) };
        Ok(())
    }

    #[py(getter)]
    fn verify_flags(&self) -> u64 {
        // SAFETY: the parameters are the context's own.
        unsafe { X509_VERIFY_PARAM_get_flags(self.parameters()) }
    }

    #[py(setter)]
    fn set_verify_flags(&self, value: u64) -> PyResult<()> {
        // SAFETY: the parameters are the context's own.
        check(unsafe {
            X509_VERIFY_PARAM_clear_flags(self.parameters(), !value)
                & X509_VERIFY_PARAM_set_flags(self.parameters(), value)
        })
    }

    #[py(getter)]
    fn _host_flags(&self) -> c_uint {
        self.host_flags.get()
    }

    #[py(setter, name = "_host_flags")]
    fn set_host_flags(&self, value: c_uint) {
        self.host_flags.set(value);
        // SAFETY: the parameters are the context's own.
        unsafe { X509_VERIFY_PARAM_set_hostflags(self.parameters(), value) }
    }

    #[py(getter)]
    fn options(&self) -> u64 {
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_get_options(self.get()) }
    }

    #[py(setter)]
    fn set_options(&self, value: &Obj) -> PyResult<()> {
        let value = if value.to_clamped()? < 0 {
            Err(value_error!("Cannot convert negative int"))
        } else {
            value.parse::<u64>()
        }?;
        if value & !self.options() & VERSION_OPTIONS != 0 {
            deprecated("ssl.OP_NO_SSL*/ssl.OP_NO_TLS* options are deprecated")?;
        }
        // SAFETY: the context is valid.
        unsafe { (SSL_CTX_clear_options(self.get(), !value), SSL_CTX_set_options(self.get(), value)) };
        Ok(())
    }

    #[py(getter)]
    fn minimum_version(&self) -> c_long {
        Some(self.control(SSL_CTRL_GET_MIN_PROTO_VERSION, 0)).filter(|&version| version != 0).unwrap_or(LOWEST.into())
    }

    #[py(setter)]
    fn set_minimum_version(&self, value: c_int) -> PyResult<()> {
        self.limit_version(SSL_CTRL_SET_MIN_PROTO_VERSION, value)
    }

    #[py(getter)]
    fn maximum_version(&self) -> c_long {
        let is_open = [TLS, TLS_CLIENT, TLS_SERVER].contains(&self.protocol);
        Some(self.control(SSL_CTRL_GET_MAX_PROTO_VERSION, 0))
            .filter(|&version| version != 0 && is_open)
            .unwrap_or(HIGHEST.into())
    }

    #[py(setter)]
    fn set_maximum_version(&self, value: c_int) -> PyResult<()> {
        self.limit_version(SSL_CTRL_SET_MAX_PROTO_VERSION, value)
    }

    /// How many session tickets a TLS 1.3 server sends.
    #[py(getter)]
    fn num_tickets(&self) -> usize {
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_get_num_tickets(self.get()) }
    }

    #[py(setter)]
    fn set_num_tickets(&self, value: isize) -> PyResult<()> {
        let count = value.try_into().map_err(|_| value_error!("value must be non-negative"))?;
        if self.protocol != TLS_SERVER {
            return Err(value_error!("SSLContext is not a server context."));
        }
        // SAFETY: the context is valid.
        check(unsafe { SSL_CTX_set_num_tickets(self.get(), count) })
    }

    #[py(getter)]
    fn post_handshake_auth(&self) -> bool {
        self.post_handshake_auth.get()
    }

    #[py(setter)]
    fn set_post_handshake_auth(&self, value: bool) {
        self.post_handshake_auth.set(value);
    }

    /// The function that a server calls with the name that the client asks for.
    #[py(getter)]
    fn sni_callback(&self) -> Option<Obj> {
        self.sni_callback.get()
    }

    #[py(setter)]
    fn set_sni_callback(&self, value: Option<&Obj>) -> PyResult<()> {
        if self.protocol == TLS_CLIENT {
            return Err(value_error!("sni_callback cannot be set on TLS_CLIENT context"));
        }
        self.sni_callback.set(callback(value, "not a callable object")?);
        // SAFETY: the context is valid.
        unsafe {
            SSL_CTX_set_tlsext_servername_callback__fixed_rust(
                self.get(),
                self.sni_callback.is_some().then_some(callbacks::on_server_name),
            )
        };
        Ok(())
    }

    #[py(getter)]
    fn _msg_callback(&self) -> Option<Obj> {
        self.message_callback.get()
    }

    #[py(setter, name = "_msg_callback")]
    fn set_message_callback(&self, value: Option<&Obj>) -> PyResult<()> {
        callback(value, "callback must be callable.").map(|function| self.message_callback.set(function))
    }

    /// The file to which each connection's secrets are added, for debugging.
    #[py(getter)]
    fn keylog_filename(&self) -> Option<Obj> {
        self.key_log_path.get()
    }

    #[py(setter)]
    fn set_keylog_filename(&self, value: Option<&Obj>) -> PyResult<()> {
        let path = Some(value.ok_or_else(|| error!(AttributeError, "attribute 'keylog_filename' cannot be deleted"))?)
            .filter(|path| !path.is_none());
        let open = |path: &Obj| {
            let opened = File::options()
                .append(true)
                .create(true)
                .open(std::ffi::OsStr::from_bytes(c_path(path, "keylog_filename")?.to_bytes()));
            let mut file =
                opened.map_err(|error| krait_object::types::exception::os_error(&error, Some(path), None))?;
            if file.metadata()?.len() == 0 {
                file.write_all(b"# TLS secrets log file, generated by OpenSSL / Python\n")?;
            }
            Ok::<_, Exc>(file)
        };
        self.key_log.replace(path.map(open).transpose()?);
        self.key_log_path.set(path.cloned());
        // SAFETY: the context is valid.
        unsafe { SSL_CTX_set_keylog_callback(self.get(), path.map(|_| callbacks::log_key as _)) };
        Ok(())
    }
}
