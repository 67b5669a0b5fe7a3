// The socket to Python. A frame is a 32-bit little-endian length and that many bytes. The bridge
// sends two frames a message, its kind and its body, and receives the frames of the answer.

#include "bridge.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Signals.h"

#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace passmgr {

[[noreturn]] static void quit(StringRef Message) {
  errs() << "passmgr bridge: " << Message << "\n";
  sys::RunInterruptHandlers(); // removes the unfinished output
  _exit(1);
}

[[noreturn]] static void quitAlone() { quit("the passmgr process has ended, so LLVM stops too"); }

static int openChannel() {
  const char *Descriptor = getenv("PASSMGR_BRIDGE_FD");
  if (!Descriptor)
    return -1;
  int Socket = atoi(Descriptor);
  // LLVM can work for minutes between two messages, and must not outlive Python that long.
  std::thread([Socket] {
    pollfd Hangup{Socket, 0, 0};
    while (poll(&Hangup, 1, -1) < 0 && errno == EINTR) {
    }
    if (Hangup.revents & POLLHUP)
      quitAlone();
  }).detach();
  return Socket;
}

static const int Channel = openChannel();

static void sendBytes(StringRef Bytes) {
  if (Channel < 0)
    quit("this plugin works only in a compiler that `passmgr` has started");
  while (!Bytes.empty()) {
    ssize_t Sent = ::send(Channel, Bytes.data(), Bytes.size(), MSG_NOSIGNAL);
    if (Sent > 0)
      Bytes = Bytes.drop_front(Sent);
    else if (errno != EINTR)
      quitAlone();
  }
}

static void receiveBytes(char *Buffer, size_t Size) {
  while (Size) {
    ssize_t Received = read(Channel, Buffer, Size);
    if (Received > 0) {
      Buffer += Received;
      Size -= Received;
    } else if (Received == 0 || errno != EINTR) {
      quitAlone();
    }
  }
}

static void appendFrame(std::string &Out, StringRef Bytes) {
  char Length[4];
  support::endian::write32le(Length, Bytes.size());
  Out.append(Length, sizeof Length);
  Out += Bytes;
}

void send(StringRef Kind, const Packer &Body) {
  std::string Message;
  appendFrame(Message, Kind);
  appendFrame(Message, Body.bytes());
  sendBytes(Message);
}

std::string receive() {
  char Length[4];
  receiveBytes(Length, sizeof Length);
  std::string Frame(support::endian::read32le(Length), '\0');
  receiveBytes(Frame.data(), Frame.size());
  return Frame;
}

void fail(const Twine &Message) {
  Packer Body;
  Body.text(Message.str());
  send("error", Body);
  sys::RunInterruptHandlers();
  _exit(1);
}

// Symbol and file names are arbitrary bytes, but a msgpack string is UTF-8.
void Packer::text(StringRef Value) {
  if (json::isUTF8(Value))
    Writer.write(Value);
  else
    Writer.write(StringRef(json::fixUTF8(Value)));
}

} // namespace passmgr
