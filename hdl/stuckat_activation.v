// Turns an accumulator of the selected layer into that layer's output, as a signed raw integer. A layer narrows it,
// scales it or compares it with thresholds, and may look the result up in a table.
// Layer 0 is lowest in each per-layer parameter. stuckat_mlp describes those from STAGE on.
// Latency: 2 + LEAD cycles after `valid`; the result holds until the next one.
// Python twin: FixedNetwork.activate.
`default_nettype none

module stuckat_activation #(
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,   // width of a layer's number
    parameter integer         ACC_BITS    = 40,
    parameter integer         VALUE_BITS  = 16,  // width of the result, which holds any output and its sign
    parameter [32*LAYERS-1:0] OUT_BITS    = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] SHIFT       = 12,  // per layer, signed: to the output, or to the table's bin
    parameter [32*LAYERS-1:0] RELU        = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] INDEX_BITS  = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE  = 0,   // per layer: its table's first row
    parameter integer         ROUNDING    = 1,   // as in stuckat_requantize
    parameter integer         WRAP        = 0,
    parameter integer         TABLE_DEPTH = 0,   // rows of all tables together
    parameter                 TABLE_FILE  = "",  // their $readmemh image, VALUE_BITS wide
    parameter integer         LEAD        = 0,   // 5 if any layer has a scale; else 2 if any STAGE is not 0
    parameter integer         UNITS       = 1,   // of all these layers
    parameter [32*LAYERS-1:0] STAGE       = 0,
    parameter [32*LAYERS-1:0] ENCODING    = 0,
    parameter [32*LAYERS-1:0] ZERO        = 0,
    parameter [32*LAYERS-1:0] NARROW      = 0,
    parameter [32*LAYERS-1:0] LEAK        = 0,
    parameter [64*LAYERS-1:0] LOW         = 0,
    parameter [64*LAYERS-1:0] HIGH        = 0,
    parameter [32*LAYERS-1:0] SCALE_ROUNDING  = 0,
    parameter integer         MULTIPLIER_BITS = 0,
    parameter integer         OFFSET_BITS     = 0,
    parameter integer         SCALE_BITS      = 0,
    parameter                 SCALE_FILE      = "",
    parameter                 THRESHOLD_FILE  = "",
    parameter integer         SLOTS           = 0,  // of the saboteurs on the tables and on the thresholds
    parameter [3:0]           TABLE_PART      = 5,  // the commands that they obey
    parameter [3:0]           THRESHOLD_PART  = 6
) (
    input  wire                  clk,
    input  wire                  rst,     // with the next three, for the saboteurs alone
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire                  rewind,  // the next accumulator is unit 0's; the others follow in order
    input  wire                  valid,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [ACC_BITS-1:0]   acc,
    output wire [VALUE_BITS-1:0] result
);
    localparam integer CLAMPS = 1, SCALES = 2, COMPARES = 3;
    localparam integer UNIT_BITS = $clog2(UNITS + 1);

    function any_is(input integer stage);
        integer n;
        begin
            any_is = 1'b0;
            for (n = 0; n < LAYERS; n = n + 1) if (STAGE[32*n +: 32] == stage) any_is = 1'b1;
        end
    endfunction

    function integer most_thresholds(input integer layers);
        integer n, own;
        begin
            most_thresholds = 0;
            for (n = 0; n < layers; n = n + 1) begin
                own = ENCODING[32*n +: 32] == 2 ? 1 : HIGH[64*n +: 32] - LOW[64*n +: 32];
                if (STAGE[32*n +: 32] == COMPARES && own > most_thresholds) most_thresholds = own;
            end
        end
    endfunction

    // A table's bins have no zero point.
    function [32*LAYERS-1:0] scale_zeros(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1)
            scale_zeros[32*n +: 32] = INDEX_BITS[32*n +: 32] == 0 ? ZERO[32*n +: 32] : 32'd0;
    endfunction

    // Layers may share a table's rows, so the saboteur numbers the entries as if each layer had its own.
    function integer entries_before(input integer past);
        integer n;
        begin
            entries_before = 0;
            for (n = 0; n < past; n = n + 1)
                if (INDEX_BITS[32*n +: 32] != 0) entries_before = entries_before + (1 << INDEX_BITS[32*n +: 32]);
        end
    endfunction

    function [32*LAYERS-1:0] row_to_entry(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1) row_to_entry[32*n +: 32] = entries_before(n) - TABLE_BASE[32*n +: 32];
    endfunction

    // ---- The scale and the thresholds, which the layers share ----

    wire [UNIT_BITS-1:0] unit;
    wire [31:0] scaled;
    wire [7:0] count;
    wire falling;

    generate
        if (any_is(SCALES) || any_is(COMPARES)) begin : g_units
            reg [UNIT_BITS-1:0] done;

            always @(posedge clk)
                if (rewind) done <= 0;
                else if (valid) done <= done + 1'b1;

            assign unit = done;
        end else begin : g_no_units
            assign unit = {UNIT_BITS{1'b0}};
        end

        if (any_is(SCALES)) begin : g_scale
            stuckat_scale #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS),
                .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS), .SUM_BITS(SCALE_BITS),
                .ROUNDING(SCALE_ROUNDING), .ZERO(scale_zeros(LAYERS)), .LOW(LOW), .HIGH(HIGH), .FILE(SCALE_FILE)
            ) scale (.clk(clk), .valid(valid), .layer(layer), .unit(unit), .acc(acc), .result(scaled));
        end else begin : g_no_scale
            assign scaled = 32'd0;
        end

        if (any_is(COMPARES)) begin : g_thresholds
            wire [8:0] found;

            stuckat_threshold #(
                .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS), .THRESHOLDS(most_thresholds(LAYERS)),
                .FILE(THRESHOLD_FILE), .PART(THRESHOLD_PART), .SLOTS(SLOTS)
            ) threshold (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .valid(valid), .unit(unit), .acc(acc), .count(found[7:0]), .falling(found[8])
            );

            stuckat_delay #(.BITS(9), .CYCLES(LEAD - 2)) delay (.clk(clk), .early(found), .late({falling, count}));
        end else begin : g_no_thresholds
            assign {falling, count} = 9'd0;
        end
    endgenerate

    // ---- Per layer, 1 + LEAD cycles after `valid`: its output or, if it has a table, the row to read ----

    wire [31:0] narrowed [0:LAYERS-1];
    wire [LAYERS-1:0] has_table;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam IS_TABLE = INDEX_BITS[32*k +: 32] != 0, IS_UNSIGNED = !IS_TABLE && ENCODING[32*k +: 32] == 1;
            localparam integer BITS = IS_TABLE ? INDEX_BITS[32*k +: 32] : OUT_BITS[32*k +: 32] + (IS_UNSIGNED ? 1 : 0);
            localparam [31:0] MIDDLE = IS_TABLE ? TABLE_BASE[32*k +: 32] + (32'd1 << (BITS - 1)) : 32'd0;

            assign has_table[k] = IS_TABLE;

            if (STAGE[32*k +: 32] == SCALES) begin : g_scaled
                assign narrowed[k] = scaled + MIDDLE;
            end else if (STAGE[32*k +: 32] == COMPARES) begin : g_compared
                wire [31:0] steps = {24'd0, count} << (ENCODING[32*k +: 32] == 2 ? 1 : 0);
                assign narrowed[k] = falling ? HIGH[64*k +: 32] - steps : LOW[64*k +: 32] + steps;
            end else begin : g_narrowed
                localparam signed [63:0] FLOOR = LOW[64*k +: 64], CEILING = HIGH[64*k +: 64];
                localparam integer CLAMPING = STAGE[32*k +: 32] == CLAMPS ? 2 : 0;
                localparam LIFTED = CLAMPING != 0
                                 && ((FLOOR >>> (ACC_BITS - 1)) > 0 || (CEILING >>> (ACC_BITS - 1)) < -1);
                localparam integer WIDE = LIFTED ? 64 : ACC_BITS;

                // An unsigned output is narrowed with a sign. A narrow format leaves out the word SPARE.
                localparam [BITS-1:0] ONE = 1, SIGN = ONE << (BITS - 1), SPARE = IS_UNSIGNED ? ~SIGN : SIGN;
                localparam [BITS-1:0] BESIDE = IS_UNSIGNED ? SPARE - ONE : SPARE + ONE;
                localparam IS_CUT = RELU[32*k] || (IS_UNSIGNED && WRAP == 0);

                wire [WIDE-1:0] clamped;
                wire [BITS-1:0] fitted, narrow;
                wire is_clamped;

                if (CLAMPING != 0) begin : g_clamp
                    stuckat_clamp #(
                        .ACC_BITS(ACC_BITS), .BITS(WIDE), .LEAK(LEAK[32*k +: 32]), .FLOOR(FLOOR), .CEILING(CEILING)
                    ) clamp (.clk(clk), .valid(valid), .acc(acc), .result(clamped));
                end else begin : g_no_clamp
                    assign clamped = acc;
                end

                stuckat_delay #(.BITS(1), .CYCLES(CLAMPING)) clamping (.clk(clk), .early(valid), .late(is_clamped));

                stuckat_requantize #(
                    .IN_BITS(WIDE), .OUT_BITS(BITS), .SHIFT($signed(SHIFT[32*k +: 32])),
                    .ROUNDING(IS_TABLE ? 0 : ROUNDING), .WRAP(IS_TABLE ? 0 : WRAP), .RELU(IS_CUT ? 1 : 0)
                ) requantize (.clk(clk), .valid(is_clamped), .value(clamped), .result(fitted));

                wire [BITS-1:0] kept = NARROW[32*k] && fitted == SPARE ? BESIDE : IS_UNSIGNED ? fitted & ~SIGN : fitted;

                stuckat_delay #(.BITS(BITS), .CYCLES(LEAD - CLAMPING)) delay (.clk(clk), .early(kept), .late(narrow));

                assign narrowed[k] = {{(32 - BITS){narrow[BITS-1]}}, narrow} + MIDDLE;
            end
        end
    endgenerate

    // ---- Choose the layer, and read its table ----

    wire due;
    wire [LAYER_BITS-1:0] due_layer;

    stuckat_delay #(.BITS(1 + LAYER_BITS), .CYCLES(LEAD)) lead (
        .clk(clk), .early({valid, layer}), .late({due, due_layer})
    );

    localparam INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;

    reg selecting, from_table;
    reg [INDEX-1:0] index;
    reg [VALUE_BITS-1:0] direct;
    wire [31:0] selected = narrowed[index];
    wire [VALUE_BITS-1:0] entry;

    always @(posedge clk) begin
        selecting <= due;
        if (due) index <= LAYERS > 1 ? due_layer[INDEX-1:0] : {INDEX{1'b0}};
        if (selecting) begin
            direct     <= selected[VALUE_BITS-1:0];
            from_table <= has_table[index];
        end
    end

    generate
        if (TABLE_DEPTH > 0) begin : g_table
            localparam integer ENTRY_BITS = $clog2(entries_before(LAYERS));
            localparam [32*LAYERS-1:0] TO_ENTRY = row_to_entry(LAYERS);
            reg [ENTRY_BITS-1:0] number;
            wire [VALUE_BITS-1:0] kept_entry;

            always @(posedge clk) if (SLOTS != 0 && selecting) number <= selected[ENTRY_BITS-1:0] + TO_ENTRY[32*index +: ENTRY_BITS];

            stuckat_memory #(.BITS(VALUE_BITS), .DEPTH(TABLE_DEPTH), .ROW_BITS(32), .FILE(TABLE_FILE)) rom (
                .clk(clk), .wr_en(1'b0), .wr_row(32'd0), .wr_lane(16'd0), .wr_data({VALUE_BITS{1'b0}}),
                .rd_en(selecting && has_table[index]), .rd_row(selected), .rd_data(kept_entry)
            );

            stuckat_mask_saboteur #(.PART(TABLE_PART), .BITS(VALUE_BITS), .ROW_BITS(ENTRY_BITS), .SLOTS(SLOTS)) saboteur (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .row(number), .sound(kept_entry), .passed(entry)
            );
        end else begin : g_no_table
            assign entry = {VALUE_BITS{1'b0}};
        end
    endgenerate

    assign result = &has_table || (|has_table && from_table) ? entry : direct;

    wire unused = &{1'b0, due_layer, selected, rewind, unit, scaled, count, falling};
    wire unused_commands = &{1'b0, rst, cfg_valid, cfg_command, cfg_copy};
endmodule

`default_nettype wire
