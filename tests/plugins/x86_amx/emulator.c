// Runs tile instructions on a processor without them, from the SIGILL that each one raises.
// It faults where the hardware would, and counts what ran. Link it into the program.
// A processor that has the unit uses that, and counts nothing.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "emulator.h"

struct amx_counts amx_counts;
int amx_is_emulated = 1;

static int configured, rows[8], bytes[8];
static uint8_t tiles[8][16][64];

static void require(int holds, const char *fault) {
  if (!holds) {
    fflush(stdout);
    fprintf(stderr, "tile fault: %s\n", fault);
    _exit(3);
  }
}

static void release(void) {
  configured = 0;
  memset(tiles, 0, sizeof tiles);
}

static void configure(const uint8_t *descriptor) {
  release();
  if (descriptor[0] == 0)
    return;
  require(descriptor[0] == 1, "unknown palette");
  for (int at = 1; at < 64; at++)
    require(!descriptor[at] || (at >= 16 && at < 32) || (at >= 48 && at < 56), "reserved byte");
  for (int tile = 0; tile < 8; tile++) {
    rows[tile] = descriptor[48 + tile];
    bytes[tile] = descriptor[16 + 2 * tile] | descriptor[17 + 2 * tile] << 8;
    require(rows[tile] <= 16 && bytes[tile] <= 64 && !rows[tile] == !bytes[tile], "bad shape");
  }
  configured = 1;
}

static void require_usable(int tile) {
  require(configured && tile < 8 && rows[tile], "unconfigured tile");
  require(bytes[tile] % 4 == 0, "bad shape");
}

static void transfer(int tile, uint8_t *memory, int64_t stride, int is_store) {
  require_usable(tile);
  for (int row = 0; row < rows[tile]; row++, memory += stride)
    is_store ? memcpy(memory, tiles[tile][row], bytes[tile])
             : memcpy(tiles[tile][row], memory, bytes[tile]);
}

static float widen(const uint8_t *bf16) {
  uint32_t bits = (uint32_t)(bf16[0] | bf16[1] << 8) << 16;
  float value;
  memcpy(&value, &bits, 4);
  return value;
}

// The prefix tells the signs: 3 both signed, 2 the left, 1 the right, 0 neither.
static void accumulate(uint8_t *sum, const uint8_t *a, const uint8_t *b, int is_bf16, int prefix) {
  union { uint32_t integer; float real; } total;
  memcpy(&total, sum, 4);
  if (is_bf16)
    total.real += widen(a) * widen(b) + widen(a + 2) * widen(b + 2);
  else
    for (int i = 0; i < 4; i++)
      total.integer += (prefix & 2 ? (int8_t)a[i] : a[i]) * (prefix & 1 ? (int8_t)b[i] : b[i]);
  memcpy(sum, &total, 4);
}

static void multiply(int c, int a, int b, int is_bf16, int prefix) {
  require_usable(c), require_usable(a), require_usable(b);
  require(c != a && c != b && a != b, "a product's tiles must differ");
  require(rows[c] == rows[a] && bytes[c] == bytes[b] && bytes[a] == 4 * rows[b],
          "mismatched shapes");
  for (int m = 0; m < rows[c]; m++)
    for (int k = 0; k < rows[b]; k++)
      for (int n = 0; n < bytes[c]; n += 4)
        accumulate(&tiles[c][m][n], &tiles[a][m][4 * k], &tiles[b][k][n], is_bf16, prefix);
}

struct address {
  uint8_t *base;  // with the displacement
  int64_t index;  // scaled
  int length;     // from the ModRM byte on
};

static struct address decode_address(const uint8_t *code, const greg_t *registers) {
  static const int numbered[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};
  int mode = code[4] >> 6, base = code[4] & 7, has_sib = base == 4;
  struct address found = {0, 0, 1 + has_sib};
  if (has_sib) {
    int index = (code[5] >> 3 & 7) | (code[1] & 0x40 ? 0 : 8);
    found.index = index == 4 ? 0 : registers[numbered[index]] << (code[5] >> 6);
    base = code[5] & 7;
  }
  int is_baseless = mode == 0 && base == 5;
  int32_t displacement = 0;
  if (mode == 1)
    displacement = (int8_t)code[4 + found.length++];
  else if (mode == 2 || is_baseless)
    memcpy(&displacement, code + 4 + found.length, 4), found.length += 4;
  greg_t start = registers[numbered[base | (code[1] & 0x20 ? 0 : 8)]];
  if (is_baseless)
    start = has_sib ? 0 : (greg_t)code + 4 + found.length;
  found.base = (uint8_t *)(start + displacement);
  return found;
}

static void on_illegal_instruction(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint8_t *code = (const uint8_t *)registers[REG_RIP];
  require(code[0] == 0xc4 && (code[1] & 0x1f) == 2, "not a tile instruction");
  int prefix = code[2] & 3, opcode = code[3], tile = code[4] >> 3 & 7;
  struct address memory = {0, 0, 1};
  if (code[4] >> 6 != 3)
    memory = decode_address(code, registers);

  if (opcode == 0x49 && prefix == 0 && code[4] == 0xc0) {
    release(), amx_counts.releases++;
  } else if (opcode == 0x49 && prefix == 0) {
    configure(memory.base + memory.index), amx_counts.configurations++;
  } else if (opcode == 0x49 && prefix == 3) {
    require_usable(tile), memset(tiles[tile], 0, sizeof tiles[tile]);
  } else if (opcode == 0x4b) {
    transfer(tile, memory.base, memory.index, prefix == 2);
    ++*(prefix == 2 ? &amx_counts.stores : &amx_counts.loads);
  } else {
    require(opcode == 0x5e || (opcode == 0x5c && prefix == 2), "not a tile instruction");
    multiply(tile, code[4] & 7, ~code[2] >> 3 & 15, opcode == 0x5c, prefix);
  }
  registers[REG_RIP] += 4 + memory.length;
}

__attribute__((constructor)) static void start(void) {
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  amx_is_emulated = syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) != 0;
  struct sigaction action = {.sa_sigaction = on_illegal_instruction, .sa_flags = SA_SIGINFO};
  if (amx_is_emulated)
    sigaction(SIGILL, &action, NULL);
}

__attribute__((target("amx-tile"))) void amx_forget(void) {
  amx_is_emulated ? release() : __builtin_ia32_tilerelease();
}
