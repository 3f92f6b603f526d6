// Leaves out the roof of a car that carries the camera. Measure yours, in metres from the camera.
// A direction has x to the right, y down and z ahead.
const float HEIGHT = 0.5;
const float AHEAD = 0.9, BEHIND = 1.3, ASIDE = 0.7;
const float CORNER = 0.25;

bool keep(vec3 direction, vec3 color)
{
    if (direction.y <= 0.0)
        return true;
    vec2 hit = direction.xz * (HEIGHT / direction.y); // Where the ray meets the roof's plane.
    vec2 beyond = abs(hit) - vec2(ASIDE, hit.y > 0.0 ? AHEAD : BEHIND) + CORNER;
    return length(max(beyond, 0.0)) > CORNER;
}
