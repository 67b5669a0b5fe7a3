// Hashes passwords with each variant of Argon2, in vector registers where it has code for them.
#ifdef __SSE2__
#include "opt.c"
#else
#include "ref.c"
#endif

#include "words.h"

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (argon2_type type = Argon2_d; type <= Argon2_id; type++) {
    char password[64], salt[16] = "sixteen letters", hash[64];
    size_t length = random_words(password, 4) - password;
    require(!argon2_hash(4, 4096, 2, password, length, salt, sizeof salt, hash, sizeof hash, NULL,
                         0, type, ARGON2_VERSION_13),
            "the password is hashed");
    add_bytes_to_checksum(hash, sizeof hash);
  }
  print_checksum();
}
