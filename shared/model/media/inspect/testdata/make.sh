#!/bin/sh
# Makes the files in this folder. Needs ffmpeg, sox and python3.
set -eu
cd "$(dirname "$0")"
make_with() { ffmpeg -v error -y -f lavfi "$@"; }
tone() { make_with -i sine=440:d=0.25:r=16000 -fflags +bitexact "$@"; }
picture() { make_with -i testsrc=s=48x32 -frames:v 1 -fflags +bitexact "$@"; }

# What is written to a pipe has no lengths in its headers, as from a browser's recorder.
sox -R -n -r 16000 -c 1 -b 16 device.wav synth 0.1 sine 440
tone -ar 8000 -f wav - >streamed.wav
sox -R -n -r 8000 -c 1 -b 16 -t wav - synth 0.1 sine 440 2>/dev/null | cat >streamed-sox.wav
tone -ar 8000 -metadata title=odd -write_bext 1 -write_peak on chunks.wav
tone -ar 8000 -ac 6 -t 0.02 surround.wav
tone -c:a libopus -b:a 16k -live 1 -f webm - >live.webm
tone -c:a libopus -b:a 16k saved.webm
tone -c:a libopus -b:a 16k opus.ogg
tone -c:a libvorbis vorbis.ogg
tone -c:a aac -b:a 24k -brand iso5 -movflags frag_keyframe+empty_moov -frag_duration 100000 -f mp4 - >fragmented.mp4
tone -c:a aac -b:a 24k memo.m4a
tone -b:a 24k -metadata title=tone tagged.mp3
tone -t 0.02 tone.flac
picture silent.webm
picture silent.mp4
picture photo.jpg
picture screenshot.png
picture picture.webp
picture -pix_fmt rgb8 drawing.gif

python3 - <<'PYTHON'
import struct

# Chrome leaves the length of each cluster open too.
webm = open("live.webm", "rb").read()
at = webm.index(bytes.fromhex("1f43b675")) + 4
width = 9 - webm[at].bit_length()
open("live.webm", "wb").write(webm[:at] + bytes.fromhex("01ffffffffffffff") + webm[at + width :])

# A phone held upright: EXIF orientation 6, a thumbnail, and more data after the picture.
photo = open("photo.jpg", "rb").read()
exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0) + photo
open("rotated.jpg", "wb").write(photo[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + photo[2:] + b"trailer")
PYTHON
