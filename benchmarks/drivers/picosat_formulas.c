// Solves random 3-SAT formulas at the density where they are hardest.
#include "picosat.h"
#include "workload.h"

enum { VARIABLES = 150, CLAUSES = 639, FORMULAS = 10 };

static int solve_random_formula(void) {
  static int clauses[CLAUSES][3];
  PicoSAT *solver = picosat_init();
  for (int clause = 0; clause < CLAUSES; clause++) {
    for (int place = 0; place < 3; place++) {
      int variable = 1 + random_below(VARIABLES);
      clauses[clause][place] = random_below(2) ? variable : -variable;
      picosat_add(solver, clauses[clause][place]);
    }
    picosat_add(solver, 0);
  }
  int satisfiable = picosat_sat(solver, -1) == PICOSAT_SATISFIABLE;
  for (int clause = 0; satisfiable && clause < CLAUSES; clause++) {
    int true_literals = 0;
    for (int place = 0; place < 3; place++)
      true_literals += picosat_deref(solver, clauses[clause][place]) > 0;
    require(true_literals, "the model satisfies every clause");
  }
  add_to_checksum(picosat_propagations(solver));
  picosat_reset(solver);
  return satisfiable;
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  int satisfiable = 0;
  for (int formula = 0; formula < FORMULAS; formula++)
    satisfiable += solve_random_formula();
  printf("%d of %d satisfiable\n", satisfiable, FORMULAS);
  print_checksum();
}
