//! `termios`: the settings of terminals.
//!
//! Invariant: a failed call raises `termios.error`, which is no `OSError`.

use std::cell::OnceCell;

use krait_object::class::new_class;
use krait_object::prelude::*;

use crate::call::attempt;
use crate::path::FileNo;
use crate::sys::{self, Plain};
use crate::{add_constants, constants, values};

const CONSTANTS: &[(&str, i64)] = constants!(
    B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600 B115200 B230400 B460800
    TCSANOW TCSADRAIN TCSAFLUSH TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION
    IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL
    OPOST ONLCR OCRNL ONOCR ONLRET OFILL OFDEL CSIZE CS5 CS6 CS7 CS8 CSTOPB CREAD PARENB PARODD HUPCL CLOCAL CRTSCTS
    ISIG ICANON ECHO ECHOE ECHOK ECHONL ECHOCTL ECHOPRT ECHOKE FLUSHO NOFLSH TOSTOP PENDIN IEXTEN
    NCCS VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSTART VSTOP VSUSP VEOL VEOL2 VREPRINT VDISCARD VWERASE VLNEXT
    FIONREAD FIONBIO TIOCGWINSZ TIOCSWINSZ TIOCGPGRP TIOCSPGRP TIOCSCTTY TIOCNOTTY TIOCOUTQ
    B1000000 B1152000 B1500000 B2000000 B2500000 B3000000 B3500000 B4000000 B500000 B576000 B921600 BS0 BS1 BSDLY CBAUD
    CBAUDEX CDSUSP = 25 CEOF = 4 CEOL = 0 CEOT = 4 CERASE = 127 CFLUSH = 15 CIBAUD CINTR = 3 CKILL = 21 CLNEXT = 22
    CQUIT = 28 CR0 CR1 CR2 CR3 CRDLY CRPRNT = 18 CSTART = 17 CSTOP = 19 CSUSP = 26 CWERASE = 23 EXTA EXTB EXTPROC FF0
    FF1 FFDLY FIOASYNC FIOCLEX FIONCLEX IOCSIZE_MASK = 0x3fff0000 IOCSIZE_SHIFT = 16 IUCLC IUTF8 NCC = 8 NL0 NL1 NLDLY
    N_MOUSE = 2 N_PPP = 3 N_SLIP = 1 N_STRIP = 4 N_TTY = 0 OLCUC TAB0 TAB1 TAB2 TAB3 TABDLY TCFLSH TCGETA TCGETS TCSBRK
    TCSBRKP TCSETA TCSETAF TCSETAW TCSETS TCSETSF TCSETSW TCXONC TIOCCONS TIOCEXCL TIOCGETD TIOCGICOUNT TIOCGLCKTRMIOS
    TIOCGSERIAL TIOCGSOFTCAR TIOCINQ TIOCLINUX TIOCMBIC TIOCMBIS TIOCMGET TIOCMIWAIT TIOCMSET TIOCM_CAR TIOCM_CD
    TIOCM_CTS TIOCM_DSR TIOCM_DTR TIOCM_LE TIOCM_RI TIOCM_RNG TIOCM_RTS TIOCM_SR TIOCM_ST TIOCNXCL TIOCPKT
    TIOCPKT_DATA = 0 TIOCPKT_DOSTOP = 32 TIOCPKT_FLUSHREAD = 1 TIOCPKT_FLUSHWRITE = 2 TIOCPKT_NOSTOP = 16
    TIOCPKT_START = 8 TIOCPKT_STOP = 4 TIOCSERCONFIG TIOCSERGETLSR TIOCSERGETMULTI TIOCSERGSTRUCT TIOCSERGWILD
    TIOCSERSETMULTI TIOCSERSWILD TIOCSER_TEMT = 1 TIOCSETD TIOCSLCKTRMIOS TIOCSSERIAL TIOCSSOFTCAR TIOCSTI VSWTC
    VSWTCH = 7 VT0 VT1 VTDLY XCASE XTABS _POSIX_VDISABLE
);

#[derive(Default)]
struct TermiosError(OnceCell<Ref<Type>>);

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let class = new_class("termios.error", &[exc::Exception.class()], "A call on a terminal failed.")?;
    module.add_type(interpreter().state::<TermiosError>().0.get_or_init(|| class))?;
    module.add_functions::<Terminals>()?;
    add_constants(module, CONSTANTS)
}

fn call(mut call: impl FnMut() -> i32 + Send) -> PyResult<()> {
    attempt(&mut call)?.map(drop).map_err(|error| {
        let class = interpreter().state::<TermiosError>().0.get();
        class.map_or(exc::OSError.class(), |class| class).raise(Exc::from(error).args())
    })
}

fn settings_of(fd: FileNo) -> PyResult<libc::termios> {
    let mut settings = libc::termios::zeroed();
    call(|| sys::tcgetattr(fd.0, &mut settings)).map(|()| settings)
}

fn window_of(fd: FileNo) -> PyResult<libc::winsize> {
    let mut size = libc::winsize::zeroed();
    // SAFETY: this request writes a `winsize`.
    call(|| unsafe { libc::ioctl(fd.0, libc::TIOCGWINSZ, &mut size) }).map(|()| size)
}

#[py_functions]
impl Terminals {
    /// A terminal's settings: the list [iflag, oflag, cflag, lflag, ispeed, ospeed, cc].
    fn tcgetattr(fd: FileNo) -> PyResult<Vec<Obj>> {
        let of = settings_of(fd)?;
        let is_number = |at| of.c_lflag & libc::ICANON == 0 && matches!(at, libc::VMIN | libc::VTIME);
        let describe =
            |(at, &byte): (usize, &u8)| if is_number(at) { byte.into_obj() } else { Bytes::new(&[byte]).into() };
        let characters: Vec<Obj> = of.c_cc.iter().enumerate().map(describe).collect();
        Ok(values![
            of.c_iflag,
            of.c_oflag,
            of.c_cflag,
            of.c_lflag,
            sys::cfgetispeed(&of),
            sys::cfgetospeed(&of),
            characters
        ]
        .into())
    }

    /// Change a terminal's settings to a list like that of tcgetattr.
    fn tcsetattr(fd: FileNo, when: i32, attributes: &Obj) -> PyResult<()> {
        let attributes = attributes.cast::<List>().map(|list| list.to_vec()).transpose()?.unwrap_or_default();
        let [input, output, control, local, input_speed, output_speed, characters] = attributes.as_slice() else {
            return Err(type_error!("tcsetattr, arg 3: must be 7 element list"));
        };
        let (mut settings, number) = (settings_of(fd)?, |value: &Obj| value.parse::<i64>().map(|value| value as u32));
        (settings.c_iflag, settings.c_oflag) = (number(input)?, number(output)?);
        (settings.c_cflag, settings.c_lflag) = (number(control)?, number(local)?);
        let (input_speed, output_speed) = (number(input_speed)?, number(output_speed)?);
        let characters = characters.cast::<List>().filter(|list| list.len() == libc::NCCS);
        let characters =
            characters.ok_or_else(|| type_error!("tcsetattr: attributes[6] must be {} element list", libc::NCCS))?;
        for (place, character) in settings.c_cc.iter_mut().zip(characters.iter()) {
            *place = match character.cast::<Bytes>().map(|bytes| bytes.as_slice()) {
                Some(&[byte]) => byte,
                None if character.is_a::<Int>() => number(&character)? as u8,
                _ => return Err(type_error!("tcsetattr: elements of attributes must be characters or integers")),
            };
        }
        call(|| sys::cfsetispeed(&mut settings, input_speed).min(sys::cfsetospeed(&mut settings, output_speed)))?;
        call(|| sys::tcsetattr(fd.0, when, &settings))
    }

    /// A terminal's rows and columns.
    fn tcgetwinsize(fd: FileNo) -> PyResult<(u16, u16)> {
        window_of(fd).map(|size| (size.ws_row, size.ws_col))
    }

    /// Set a terminal's rows and columns.
    fn tcsetwinsize(fd: FileNo, winsize: &Obj) -> PyResult<()> {
        let parts = if winsize.is_sequence() { winsize.to_vec()? } else { Vec::new() };
        let [rows, columns] = parts.as_slice() else {
            return Err(type_error!("tcsetwinsize, arg 2: must be a two-item sequence"));
        };
        let size = libc::winsize { ws_row: rows.parse()?, ws_col: columns.parse()?, ..window_of(fd)? };
        // SAFETY: this request reads a `winsize`.
        call(|| unsafe { libc::ioctl(fd.0, libc::TIOCSWINSZ, &size) })
    }

    /// Wait until all output has been sent.
    fn tcdrain(fd: FileNo) -> PyResult<()> {
        call(|| sys::tcdrain(fd.0))
    }

    /// Discard waiting input, output or both.
    fn tcflush(fd: FileNo, queue: i32) -> PyResult<()> {
        call(|| sys::tcflush(fd.0, queue))
    }

    /// Suspend or resume input or output.
    fn tcflow(fd: FileNo, action: i32) -> PyResult<()> {
        call(|| sys::tcflow(fd.0, action))
    }

    /// Send a break.
    fn tcsendbreak(fd: FileNo, duration: i32) -> PyResult<()> {
        call(|| sys::tcsendbreak(fd.0, duration))
    }
}
