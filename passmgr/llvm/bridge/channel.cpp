// The socket to Python. A frame is a 32-bit little-endian length and that many bytes. The bridge
// sends two frames a message, its kind and its body, and receives the frames of the answer.
//
// A linker works on several modules at once. There the socket only carries further ones to Python.

#include "bridge.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Signals.h"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace passmgr {

[[noreturn]] static void quit(StringRef Message) {
  errs() << "passmgr bridge: " << Message << "\n";
  sys::RunInterruptHandlers(); // removes the unfinished output
  _exit(1);
}

[[noreturn]] static void quitAlone() { quit("the passmgr process has ended, so LLVM stops too"); }

static int Watched;

static void quitIfAlone(int) {
  int Error = errno;
  if (pollfd Hangup{Watched, 0, 0}; poll(&Hangup, 1, 0) > 0 && Hangup.revents & POLLHUP)
    quitAlone();
  errno = Error;
}

static int openChannel() {
  const char *Descriptor = getenv("PASSMGR_BRIDGE_FD");
  if (!Descriptor)
    return -1;
  int Socket = Watched = atoi(Descriptor);
  // LLVM can work for minutes between two messages, and must not outlive Python that long.
  // A signal tells it: with a second thread, every call of malloc would take a lock.
  struct sigaction Action = {};
  Action.sa_handler = quitIfAlone;
  Action.sa_flags = SA_RESTART;
  sigaction(SIGIO, &Action, nullptr);
  sigaddset(&Action.sa_mask, SIGIO);
  sigprocmask(SIG_UNBLOCK, &Action.sa_mask, nullptr);
  fcntl(Socket, F_SETOWN, getpid());
  fcntl(Socket, F_SETFL, fcntl(Socket, F_GETFL) | O_ASYNC);
  quitIfAlone(SIGIO);
  return Socket;
}

static const int OfProcess = openChannel();
static thread_local int OfModule = -1;
/// As an option, it also stops a linker that has not loaded the bridge.
static cl::opt<bool> InLinker("passmgr-in-linker", cl::Hidden);

static int openFurtherChannel() {
  int Ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Ends))
    quit(std::string("cannot open a socket: ") + strerror(errno));
  char Byte = 0;
  iovec Content{&Byte, 1};
  alignas(cmsghdr) char Control[CMSG_SPACE(sizeof(int))] = {};
  msghdr Message{nullptr, 0, &Content, 1, Control, sizeof Control};
  cmsghdr *Header = CMSG_FIRSTHDR(&Message);
  Header->cmsg_len = CMSG_LEN(sizeof(int));
  Header->cmsg_level = SOL_SOCKET;
  Header->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(Header), &Ends[1], sizeof(int));
  while (sendmsg(OfProcess, &Message, MSG_NOSIGNAL) < 0)
    if (errno != EINTR)
      quitAlone();
  close(Ends[1]);
  return Ends[0];
}

static int channel() {
  if (OfProcess < 0)
    quit("this plugin works only in a compiler that `passmgr` has started");
  if (InLinker && OfModule < 0)
    OfModule = openFurtherChannel();
  return InLinker ? OfModule : OfProcess;
}

static void sendBytes(StringRef Bytes) {
  while (!Bytes.empty()) {
    ssize_t Sent = ::send(channel(), Bytes.data(), Bytes.size(), MSG_NOSIGNAL);
    if (Sent > 0)
      Bytes = Bytes.drop_front(Sent);
    else if (errno != EINTR)
      quitAlone();
  }
}

static void receiveBytes(char *Buffer, size_t Size) {
  while (Size) {
    ssize_t Received = read(channel(), Buffer, Size);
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

void beginModule(const Module &M) {
  if (!InLinker)
    return;
  // The parts of one module under full LTO differ only in what they define.
  auto First = find_if(M, [](const Function &F) { return !F.isDeclarationForLinker(); });
  Packer Body;
  Body.array(4);
  Body.text(Triple(M.getTargetTriple()).str());
  Body.binary(M.getModuleIdentifier());
  Body.binary(M.getSourceFileName());
  Body.binary(First == M.end() ? "" : First->getName());
  send("begin", Body);
}

void endModule() {
  if (!InLinker)
    return;
  send("end", Packer());
  close(std::exchange(OfModule, -1));
}

} // namespace passmgr
