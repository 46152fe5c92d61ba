// Holds chosen units at a level. Of the slots that name one unit, the last counts. An empty slot also names a unit
// that does not exist, so that no single upset can arm it. SLOTS = 0 leaves a plain wire.
// Latency: none. Python twin: stuckat.spec.sites.catalog.NodeSite.
`default_nettype none

module stuckat_node_saboteur #(
    parameter integer BITS      = 40,  // width of a level
    parameter integer UNIT_BITS = 8,   // width of a unit's number; no unit has the highest one
    parameter integer SLOTS     = 2    // faults held at once, 0 to 256
) (
    input  wire                 clk,
    input  wire                 disarm,     // empties every slot
    input  wire                 arm,        // fills slot arm_slot
    input  wire [7:0]           arm_slot,
    input  wire [UNIT_BITS-1:0] arm_unit,
    input  wire [BITS-1:0]      arm_level,
    input  wire [UNIT_BITS-1:0] unit,       // whose value `computed` is
    input  wire [BITS-1:0]      computed,
    output wire [BITS-1:0]      passed
);
    genvar s;
    generate
        if (SLOTS == 0) begin : g_absent
            assign passed = computed;
            wire unused = &{1'b0, clk, disarm, arm, arm_slot, arm_unit, arm_level, unit};
        end else begin : g_present
            reg [SLOTS-1:0] armed;
            reg [SLOTS*UNIT_BITS-1:0] units;
            reg [SLOTS*BITS-1:0] levels;
            wire [SLOTS-1:0] hit;
            wire change = arm || disarm;
            integer slot;

            always @(posedge clk)
                if (change)
                    for (slot = 0; slot < SLOTS; slot = slot + 1)
                        if (disarm || arm_slot == slot[7:0]) begin
                            armed[slot] <= !disarm;
                            units[slot*UNIT_BITS +: UNIT_BITS] <= disarm ? {UNIT_BITS{1'b1}} : arm_unit;
                            levels[slot*BITS +: BITS] <= arm_level;
                        end

            for (s = 0; s < SLOTS; s = s + 1) begin : g_slot
                assign hit[s] = armed[s] && unit == units[s*UNIT_BITS +: UNIT_BITS];
            end

            function [BITS-1:0] last_level(input [SLOTS-1:0] hits, input [SLOTS*BITS-1:0] all);
                integer n;
                begin
                    last_level = all[BITS-1:0];
                    for (n = 1; n < SLOTS; n = n + 1) if (hits[n]) last_level = all[n*BITS +: BITS];
                end
            endfunction

            assign passed = |hit ? last_level(hit, levels) : computed;
        end
    endgenerate
endmodule

`default_nettype wire
