// Drops boxes and balls into a bin with the Chipmunk2D physics engine, included here.
// Its cpSpaceHash.c is compiled apart, because its private names clash with those of the rest.
#include "chipmunk.c"
#include "cpArbiter.c"
#include "cpArray.c"
#include "cpBBTree.c"
#include "cpBody.c"
#include "cpCollision.c"
#include "cpConstraint.c"
#include "cpHashSet.c"
#include "cpPolyShape.c"
#include "cpRobust.c"
#include "cpShape.c"
#include "cpSpace.c"
#include "cpSpaceComponent.c"
#include "cpSpaceQuery.c"
#include "cpSpaceStep.c"
#include "cpSpatialIndex.c"

#include "workload.h"

enum { BODIES = 150, COLUMNS = 15, STEPS = 400 };

static void add_wall(cpSpace *space, cpVect from, cpVect to) {
  cpShape *wall = cpSegmentShapeNew(cpSpaceGetStaticBody(space), from, to, 2);
  cpShapeSetFriction(cpSpaceAddShape(space, wall), 0.9);
}

static cpBody *add_body(cpSpace *space, int index) {
  cpFloat size = 8 + 6 * random_fraction();
  cpBody *body = cpSpaceAddBody(space, cpBodyNew(1, cpMomentForBox(1, size, size)));
  cpFloat x = 15 + index % COLUMNS * 18 + 3 * random_fraction();
  cpBodySetPosition(body, cpv(x, 15 + index / COLUMNS * 18));
  cpShape *shape = random_below(3) ? cpBoxShapeNew(body, size, size, 0.5)
                                   : cpCircleShapeNew(body, size / 2, cpvzero);
  cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.6);
  return body;
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  cpSpace *space = cpSpaceNew();
  cpSpaceSetGravity(space, cpv(0, -100));
  add_wall(space, cpv(0, 0), cpv(290, 0));
  add_wall(space, cpv(0, 0), cpv(0, 400));
  add_wall(space, cpv(290, 0), cpv(290, 400));
  cpBody *bodies[BODIES];
  for (int index = 0; index < BODIES; index++)
    bodies[index] = add_body(space, index);
  for (int step = 0; step < STEPS; step++)
    cpSpaceStep(space, 1 / 60.0);
  for (int index = 0; index < BODIES; index++) {
    cpVect position = cpBodyGetPosition(bodies[index]);
    require(position.y > 0, "no body falls through the floor");
    add_double_to_checksum(position.x);
    add_double_to_checksum(position.y);
  }
  print_checksum();
}
