#!/usr/bin/env bash
# Runs the AVX-512 kernels' tests on a machine without AVX-512: boots Linux in Bochs, with the test binary as init.
# It takes a few minutes, and needs root and these Debian packages:
#   bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio
#
# usage: avx512_in_bochs.sh VMLINUZ [TESTS]
set -euo pipefail
kernel=$(realpath "${1:?give a Linux kernel image, such as /boot/vmlinuz-*}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{iso/isolinux,root/dev}
# Go's newer collector has AVX-512 code of its own, which crashes in Bochs 2.7.
GOEXPERIMENT=nogreenteagc CGO_ENABLED=0 go -C "$(dirname "$0")" test -c -o "$work/root/init"
cd "$work"
mknod root/dev/console c 5 1
(cd root && find . | cpio --quiet -o -H newc >../iso/initrd)
cp "$kernel" iso/vmlinuz
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso/isolinux
cat >iso/isolinux/isolinux.cfg <<TEXT
default tests
label tests
kernel /vmlinuz
append initrd=/initrd console=ttyS0,115200 nokaslr mitigations=off noxsaves clearcpuid=xsavec,fsrm,pku cryptomgr.notests rdinit=/init -- -test.v -test.run=${2:-.}/avx512
TEXT
genisoimage -quiet -o boot.iso -b isolinux/isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table iso
cat >bochsrc <<TEXT
megs: 1024
cpu: model=corei7_icelake_u, ips=400000000
romimage: file=/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
display_library: term
sound: driver=dummy
TEXT
echo continue >debugger
TERM=xterm stdbuf -oL bochs-bin -q -f bochsrc -rc debugger </dev/null &>bochs.log &
emulator=$!
# Bochs stops once nobody reads the terminal that it draws on.
until screen=$(grep -aos '/dev/pts/[0-9]*' bochs.log); do kill -0 "$emulator" && sleep 1 || exit 1; done
(stty raw -echo && cat) <"$screen" &>/dev/null &
# The kernel panics when init exits.
until grep -qs 'Kernel panic' serial.log || ! kill -0 "$emulator"; do sleep 1; done
kill -KILL "$emulator"
grep -v '^\[' serial.log
grep -q -- '--- PASS: .*/avx512' serial.log && grep -q 'exitcode=0x00000000' serial.log
