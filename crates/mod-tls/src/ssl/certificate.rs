//! Certificates, and the dict that describes one.
//!
//! Invariant: strings are read by their length, so a NUL inside a name cannot hide what follows it.

use krait_object::prelude::*;

use crate::sys::*;

/// `XN_FLAG_RFC2253`, with characters beyond ASCII left as they are.
const NAME_FORMAT: u64 = 0x111_0313;

/// An X.509 certificate.
#[py_class("_ssl.Certificate")]
pub struct Certificate(pub Owned<X509>);

impl Certificate {
    /// # Safety
    /// The certificate must be valid. It gains a reference.
    pub unsafe fn share(certificate: *mut X509) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Owned::new(certificate, X509_free).inspect(|own| _ = X509_up_ref(own.get())).map(Self) }
    }

    pub fn der(&self) -> PyResult<Ref<Bytes>> {
        // SAFETY: the first call measures what the second writes.
        unsafe {
            let length = i2d_X509(self.0.get(), null_mut()).max(0) as usize;
            Bytes::build(length, |bytes| _ = i2d_X509(self.0.get(), &mut bytes.as_mut_ptr()))
        }
    }

    /// Converts each item of an extension that is a list. `None` means that it is absent.
    ///
    /// # Safety
    /// The extension with this number must be a stack of `T`, each of which `free` frees.
    unsafe fn extension<T>(
        &self,
        nid: c_int,
        free: unsafe extern "C" fn(*mut T),
        mut convert: impl FnMut(&T) -> PyResult<Vec<Obj>>,
    ) -> PyResult<Option<Ref<Tuple>>> {
        // SAFETY: the caller's promise; the stack and its items are new.
        unsafe {
            let stack = Owned::new(X509_get_ext_d2i(self.0.get(), nid, null_mut(), null_mut()).cast(), OPENSSL_sk_free);
            let owned: Vec<_> =
                stack.iter().flat_map(|stack| items(stack.get())).filter_map(|item| Owned::new(item, free)).collect();
            let converted = owned.iter().map(|item| convert(&*item.get())).collect::<PyResult<Vec<_>>>()?.concat();
            Ok((!converted.is_empty()).then(|| Tuple::from_vec(converted)))
        }
    }
}

/// An object's name, or its dotted identifier.
///
/// # Safety
/// The object must be valid.
pub unsafe fn object_text(object: *const ASN1_OBJECT, is_numeric: bool) -> String {
    // SAFETY: the first call measures what the second writes.
    unsafe {
        let mut buffer = vec![0; OBJ_obj2txt(null_mut(), 0, object, is_numeric.into()).max(0) as usize + 1];
        OBJ_obj2txt(buffer.as_mut_ptr(), buffer.len() as c_int, object, is_numeric.into());
        text(buffer.as_ptr()).unwrap_or_default()
    }
}

/// A tuple of relative names, each a tuple of (attribute, value) pairs.
unsafe fn describe_name(name: *const X509_NAME) -> PyResult<Ref<Tuple>> {
    let mut pairs = Vec::new();
    // SAFETY: the caller passes a valid name. Each value's copy is freed once it has been read.
    unsafe {
        for entry in (0..X509_NAME_entry_count(name)).map(|index| X509_NAME_get_entry(name, index)) {
            let mut value = null_mut();
            let length = usize::try_from(ASN1_STRING_to_UTF8(&mut value, X509_NAME_ENTRY_get_data(entry)))
                .map_err(|_| super::errors::latest())?;
            let pair = (
                object_text(X509_NAME_ENTRY_get_object(entry), false),
                &*String::from_utf8_lossy(bytes(value, length)),
            )
                .into_obj();
            OPENSSL_free(value.cast());
            pairs.push((X509_NAME_ENTRY_set(entry), pair));
        }
    }
    let sets = pairs.chunk_by(|first, second| first.0 == second.0);
    Ok(Tuple::from_vec(sets.map(|set| Tuple::from_fn(set.len(), |index| set[index].1.clone()).into()).collect()))
}

/// The kind of a general name, and its value.
unsafe fn describe_general(name: *const GENERAL_NAME) -> PyResult<(String, Obj)> {
    // SAFETY: the caller passes a valid name, whose type says what it points at.
    unsafe {
        let (kind, value) = ((*name).type_, (*name).d);
        let contents = || bytes(ASN1_STRING_get0_data(value.cast()), ASN1_STRING_length(value.cast()) as usize);
        let string = || String::from_utf8_lossy(contents()).as_ref().into_obj();
        let (label, value) = match kind {
            GEN_DIRNAME => ("DirName", describe_name(value.cast())?.into()),
            GEN_EMAIL => ("email", string()),
            GEN_DNS => ("DNS", string()),
            GEN_URI => ("URI", string()),
            GEN_RID => ("Registered ID", object_text(value.cast(), false).into_obj()),
            GEN_OTHERNAME => ("othername", "<unsupported>".into_obj()),
            GEN_IPADD => ("IP Address", describe_address(contents()).into_obj()),
            _ => {
                let printed = printed(|out| GENERAL_NAME_print(out, name))?;
                let (label, value) = printed.split_once(':').unwrap_or((&printed, ""));
                return Ok((label.into(), value.into_obj()));
            }
        };
        Ok((label.into(), value))
    }
}

fn describe_address(address: &[u8]) -> String {
    match address.len() {
        4 => address.iter().map(u8::to_string).collect::<Vec<_>>().join("."),
        16 => address
            .as_chunks()
            .0
            .iter()
            .map(|&group| format!("{:X}", u16::from_be_bytes(group)))
            .collect::<Vec<_>>()
            .join(":"),
        _ => "<invalid>".into(),
    }
}

/// The values of those names that are URIs.
unsafe fn locations(names: impl IntoIterator<Item = *mut GENERAL_NAME>) -> PyResult<Vec<Obj>> {
    // SAFETY: the caller passes valid names.
    unsafe {
        names.into_iter().filter(|&name| (*name).type_ == GEN_URI).map(|name| Ok(describe_general(name)?.1)).collect()
    }
}

#[py_methods]
impl Certificate {
    /// The certificate as PEM text, or with ENCODING_DER as bytes.
    fn public_bytes(&self, #[arg(named, default = 1)] format: i32) -> PyResult<Obj> {
        match format {
            // SAFETY: the BIO and the certificate are valid.
            1 => printed(|out| unsafe { PEM_write_bio_X509(out, self.0.get()) }).map(IntoObj::into_obj),
            2 => self.der().map(Obj::from),
            _ => Err(value_error!("Unsupported format")),
        }
    }

    /// The certificate's fields, as getpeercert gives them.
    pub fn get_info(&self) -> PyResult<Ref<Dict>> {
        let (info, own) = (Dict::new(), self.0.get());
        // SAFETY: the certificate is valid, and each extension is read as the type that its number stands for.
        unsafe {
            info.set_str("subject", describe_name(X509_get_subject_name(own))?)?;
            info.set_str("issuer", describe_name(X509_get_issuer_name(own))?)?;
            info.set_str("version", X509_get_version(own) + 1)?;
            info.set_str("serialNumber", printed(|out| i2a_ASN1_INTEGER(out, X509_get_serialNumber(own)))?)?;
            info.set_str("notBefore", printed(|out| ASN1_TIME_print(out, X509_getm_notBefore(own)))?)?;
            info.set_str("notAfter", printed(|out| ASN1_TIME_print(out, X509_getm_notAfter(own)))?)?;
            let access = |method| {
                self.extension(NID_info_access, ACCESS_DESCRIPTION_free, |item| {
                    locations((OBJ_obj2nid(item.method) == method).then_some(item.location))
                })
            };
            let extensions = [
                (
                    "subjectAltName",
                    self.extension(NID_subject_alt_name, GENERAL_NAME_free, |name| {
                        Ok(vec![describe_general(name)?.into_obj()])
                    })?,
                ),
                ("OCSP", access(NID_ad_OCSP)?),
                ("caIssuers", access(NID_ad_ca_issuers)?),
                (
                    "crlDistributionPoints",
                    self.extension(NID_crl_distribution_points, DIST_POINT_free, |point| {
                        locations(
                            point
                                .distpoint
                                .as_ref()
                                .filter(|name| name.type_ == 0)
                                .map_or(Vec::new(), |name| items(name.name.fullname)),
                        )
                    })?,
                ),
            ];
            extensions
                .into_iter()
                .try_for_each(|(key, value)| value.map_or(Ok(()), |value| info.set_str(key, value)))?;
        }
        Ok(info)
    }

    fn __repr__(&self) -> PyResult<String> {
        // SAFETY: the BIO and the certificate are valid.
        let subject =
            printed(|out| unsafe { X509_NAME_print_ex(out, X509_get_subject_name(self.0.get()), 0, NAME_FORMAT) })?;
        Ok(format!("<_ssl.Certificate {}>", subject.into_obj().repr()?))
    }

    fn __hash__(&self) -> i64 {
        // SAFETY: the certificate is valid.
        unsafe { X509_subject_name_hash(self.0.get()) as u32 }.into()
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> Obj {
        let other = other.cast::<Self>().filter(|_| op.is_equality());
        other.map_or_else(not_implemented, |other| {
            // SAFETY: both certificates are valid.
            Obj::bool(op.apply(unsafe { X509_cmp(self.0.get(), other.0.get()) }, 0))
        })
    }
}
