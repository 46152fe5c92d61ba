// Turns an accumulator of the selected layer into that layer's output, as a signed raw integer. A layer narrows it,
// scales it or compares it with thresholds, and may look the result up in a table.
// Layer 0 is lowest in each per-layer parameter.
// Latency: 2 + EXTRA_LATENCY cycles after `valid`; the result holds until the next one.
// Python twin: stuckat.spec.networks.network.Network.activate.
`default_nettype none

module stuckat_activation #(
    parameter integer         LAYERS          = 1,
    parameter integer         LAYER_BITS      = 1,   // width of a layer's number
    parameter integer         UNITS           = 1,   // of all these layers
    parameter integer         ACC_BITS        = 40,  // width of the accumulator
    parameter integer         VALUE_BITS      = 16,  // of the result, which holds any output and its sign
    parameter [32*LAYERS-1:0] OUT_BITS        = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] ENCODING        = 0,   // per layer, of an output: 0 signed, 1 unsigned, 2 bipolar
    parameter [32*LAYERS-1:0] STAGE           = 0,   // per layer: 0 narrow, 1 clamp first, 2 scale, 3 thresholds
    parameter integer         EXTRA_LATENCY   = 0,   // 5 if any layer has a scale; else 2 if any STAGE is not 0
    parameter [32*LAYERS-1:0] SHIFT           = 12,  // per layer, signed: right shift to the output or the table's bin
    parameter integer         ROUNDING        = 1,   // of that shift: 0 floor, 1 half up, 2 half even
    parameter integer         WRAP            = 0,   // an output that does not fit: 0 saturates, 1 wraps
    parameter [32*LAYERS-1:0] RELU            = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] NARROW          = 0,   // per layer: 1 to saturate one short of the extreme word
    parameter [32*LAYERS-1:0] LEAK            = 0,   // per layer of STAGE 1: the slope below zero, times 2**16
    parameter [32*LAYERS-1:0] ZERO            = 0,   // per layer, signed: the outputs' zero point
    parameter [64*LAYERS-1:0] LOW             = 0,   // per layer, 64 bits: STAGE 1's floor, or the least result
    parameter [64*LAYERS-1:0] HIGH            = 0,   // per layer, 64 bits: STAGE 1's ceiling, or the greatest result
    parameter [32*LAYERS-1:0] SCALE_ROUNDING  = 0,   // per layer of STAGE 2: as in stuckat_round
    parameter integer         MULTIPLIER_BITS = 0,   // width of a scale's multiplier, with its sign
    parameter integer         OFFSET_BITS     = 0,   // of its offset, with its sign
    parameter integer         SCALE_BITS      = 0,   // holds any scaled accumulator before it is rounded
    parameter [32*LAYERS-1:0] INDEX_BITS      = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE      = 0,   // per layer: its table's first row
    parameter integer         TABLE_DEPTH     = 0,   // rows of all tables together
    parameter integer         SLOTS           = 0,   // of the saboteurs on the tables and on the thresholds
    parameter [3:0]           TABLE_PART      = 5,   // the commands that the first obeys
    parameter [3:0]           THRESHOLD_PART  = 6,   // and the second
    parameter                 TABLE_FILE      = "",  // the $readmemh image of the tables, VALUE_BITS wide
    parameter                 SCALE_FILE      = "",  // of stuckat_scale
    parameter                 THRESHOLD_FILE  = ""   // of stuckat_threshold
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
    localparam integer STAGE_CLAMP = 1, STAGE_SCALE = 2, STAGE_THRESHOLDS = 3;
    localparam integer UNSIGNED = 1, BIPOLAR = 2;
    localparam integer UNIT_BITS = $clog2(UNITS + 1);

    function has_stage(input integer stage);
        integer n;
        begin
            has_stage = 1'b0;
            for (n = 0; n < LAYERS; n = n + 1) if (STAGE[32*n +: 32] == stage) has_stage = 1'b1;
        end
    endfunction

    function integer most_thresholds(input integer layers);
        integer n, thresholds;
        begin
            most_thresholds = 0;
            for (n = 0; n < layers; n = n + 1) begin
                thresholds = ENCODING[32*n +: 32] == BIPOLAR ? 1 : HIGH[64*n +: 32] - LOW[64*n +: 32];
                if (STAGE[32*n +: 32] == STAGE_THRESHOLDS && thresholds > most_thresholds) most_thresholds = thresholds;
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
    function integer entries_before(input integer k);
        integer n;
        begin
            entries_before = 0;
            for (n = 0; n < k; n = n + 1)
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
        if (has_stage(STAGE_SCALE) || has_stage(STAGE_THRESHOLDS)) begin : g_units
            reg [UNIT_BITS-1:0] units_done;

            always @(posedge clk)
                if (rewind) units_done <= 0;
                else if (valid) units_done <= units_done + 1'b1;

            assign unit = units_done;
        end else begin : g_no_units
            assign unit = {UNIT_BITS{1'b0}};
        end

        if (has_stage(STAGE_SCALE)) begin : g_scale
            stuckat_scale #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS),
                .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS), .SUM_BITS(SCALE_BITS),
                .ROUNDING(SCALE_ROUNDING), .ZERO(scale_zeros(LAYERS)), .LOW(LOW), .HIGH(HIGH), .FILE(SCALE_FILE)
            ) scale (.clk(clk), .valid(valid), .layer(layer), .unit(unit), .acc(acc), .result(scaled));
        end else begin : g_no_scale
            assign scaled = 32'd0;
        end

        if (has_stage(STAGE_THRESHOLDS)) begin : g_thresholds
            wire [7:0] early_count;
            wire early_falling;

            stuckat_threshold #(
                .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS), .THRESHOLDS(most_thresholds(LAYERS)),
                .FILE(THRESHOLD_FILE), .PART(THRESHOLD_PART), .SLOTS(SLOTS)
            ) threshold (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .valid(valid), .unit(unit), .acc(acc), .count(early_count), .falling(early_falling)
            );

            stuckat_delay #(.BITS(9), .CYCLES(EXTRA_LATENCY - 2)) delay (
                .clk(clk), .early({early_falling, early_count}), .late({falling, count})
            );
        end else begin : g_no_thresholds
            assign {falling, count} = 9'd0;
        end
    endgenerate

    // ---- Per layer, 1 + EXTRA_LATENCY cycles after `valid`: its output or, if it has a table, the row to read ----

    wire [31:0] output_or_row [0:LAYERS-1];
    wire [LAYERS-1:0] has_table;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam IS_TABLE = INDEX_BITS[32*k +: 32] != 0;
            localparam IS_UNSIGNED = !IS_TABLE && ENCODING[32*k +: 32] == UNSIGNED;
            localparam integer BITS = IS_TABLE ? INDEX_BITS[32*k +: 32] : OUT_BITS[32*k +: 32] + (IS_UNSIGNED ? 1 : 0);
            localparam [31:0] MIDDLE = IS_TABLE ? TABLE_BASE[32*k +: 32] + (32'd1 << (BITS - 1)) : 32'd0;

            assign has_table[k] = IS_TABLE;

            if (STAGE[32*k +: 32] == STAGE_SCALE) begin : g_scaled
                assign output_or_row[k] = scaled + MIDDLE;
            end else if (STAGE[32*k +: 32] == STAGE_THRESHOLDS) begin : g_compared
                wire [31:0] steps = {24'd0, count} << (ENCODING[32*k +: 32] == BIPOLAR ? 1 : 0);
                assign output_or_row[k] = falling ? HIGH[64*k +: 32] - steps : LOW[64*k +: 32] + steps;
            end else begin : g_narrowed
                localparam signed [63:0] FLOOR = LOW[64*k +: 64], CEILING = HIGH[64*k +: 64];
                localparam integer CLAMP_CYCLES = STAGE[32*k +: 32] == STAGE_CLAMP ? 2 : 0;
                // A bound beyond the accumulator's range lifts the result out of that range.
                localparam LIFTED = CLAMP_CYCLES != 0
                                 && ((FLOOR >>> (ACC_BITS - 1)) > 0 || (CEILING >>> (ACC_BITS - 1)) < -1);
                localparam integer CLAMPED_BITS = LIFTED ? 64 : ACC_BITS;

                // An unsigned output is narrowed with a sign. A narrow format leaves out its extreme word.
                localparam [BITS-1:0] ONE = 1, SIGN = ONE << (BITS - 1);
                localparam [BITS-1:0] UNUSED_WORD  = IS_UNSIGNED ? ~SIGN : SIGN;
                localparam [BITS-1:0] NEAREST_WORD = IS_UNSIGNED ? UNUSED_WORD - ONE : UNUSED_WORD + ONE;
                localparam IS_CUT = RELU[32*k] || (IS_UNSIGNED && WRAP == 0);

                wire [CLAMPED_BITS-1:0] clamped;
                wire [BITS-1:0] fitted, narrow;
                wire is_clamped;

                if (CLAMP_CYCLES != 0) begin : g_clamp
                    stuckat_clamp #(
                        .ACC_BITS(ACC_BITS), .BITS(CLAMPED_BITS), .LEAK(LEAK[32*k +: 32]),
                        .FLOOR(FLOOR), .CEILING(CEILING)
                    ) clamp (.clk(clk), .valid(valid), .acc(acc), .result(clamped));
                end else begin : g_no_clamp
                    assign clamped = acc;
                end

                stuckat_delay #(.BITS(1), .CYCLES(CLAMP_CYCLES)) clamping (.clk(clk), .early(valid), .late(is_clamped));

                stuckat_requantize #(
                    .IN_BITS(CLAMPED_BITS), .OUT_BITS(BITS), .SHIFT($signed(SHIFT[32*k +: 32])),
                    .ROUNDING(IS_TABLE ? 0 : ROUNDING), .WRAP(IS_TABLE ? 0 : WRAP), .RELU(IS_CUT ? 1 : 0)
                ) requantize (.clk(clk), .valid(is_clamped), .value(clamped), .result(fitted));

                wire [BITS-1:0] masked   = IS_UNSIGNED ? fitted & ~SIGN : fitted;
                wire [BITS-1:0] in_range = NARROW[32*k] && fitted == UNUSED_WORD ? NEAREST_WORD : masked;

                stuckat_delay #(.BITS(BITS), .CYCLES(EXTRA_LATENCY - CLAMP_CYCLES)) delay (
                    .clk(clk), .early(in_range), .late(narrow)
                );

                assign output_or_row[k] = {{(32 - BITS){narrow[BITS-1]}}, narrow} + MIDDLE;
            end
        end
    endgenerate

    // ---- Choose the layer, and read its table ----

    wire late_valid;
    wire [LAYER_BITS-1:0] late_layer;

    stuckat_delay #(.BITS(1 + LAYER_BITS), .CYCLES(EXTRA_LATENCY)) layer_delay (
        .clk(clk), .early({valid, layer}), .late({late_valid, late_layer})
    );

    localparam LAYER_INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;

    reg selecting, from_table;
    reg [LAYER_INDEX-1:0] index;
    reg [VALUE_BITS-1:0] direct;
    wire [31:0] selected = output_or_row[index];
    wire [VALUE_BITS-1:0] entry;

    always @(posedge clk) begin
        selecting <= late_valid;
        if (late_valid) index <= LAYERS > 1 ? late_layer[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}};
        if (selecting) begin
            direct     <= selected[VALUE_BITS-1:0];
            from_table <= has_table[index];
        end
    end

    generate
        if (TABLE_DEPTH > 0) begin : g_table
            localparam integer ENTRY_BITS = $clog2(entries_before(LAYERS));
            localparam [32*LAYERS-1:0] TO_ENTRY = row_to_entry(LAYERS);
            reg [ENTRY_BITS-1:0] entry_number;
            wire [VALUE_BITS-1:0] stored_entry;

            always @(posedge clk)
                if (SLOTS != 0 && selecting) entry_number <= selected[ENTRY_BITS-1:0] + TO_ENTRY[32*index +: ENTRY_BITS];

            stuckat_memory #(.BITS(VALUE_BITS), .DEPTH(TABLE_DEPTH), .ROW_BITS(32), .FILE(TABLE_FILE)) rom (
                .clk(clk), .wr_en(1'b0), .wr_row(32'd0), .wr_lane(16'd0), .wr_data({VALUE_BITS{1'b0}}),
                .rd_en(selecting && has_table[index]), .rd_row(selected), .rd_data(stored_entry)
            );

            stuckat_mask_saboteur #(.PART(TABLE_PART), .BITS(VALUE_BITS), .ROW_BITS(ENTRY_BITS), .SLOTS(SLOTS)) saboteur (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .row(entry_number), .fault_free(stored_entry), .faulty(entry)
            );
        end else begin : g_no_table
            assign entry = {VALUE_BITS{1'b0}};
        end
    endgenerate

    assign result = &has_table || (|has_table && from_table) ? entry : direct;

    wire unused = &{1'b0, late_layer, selected, rewind, unit, scaled, count, falling};
    wire unused_commands = &{1'b0, rst, cfg_valid, cfg_command, cfg_copy};
endmodule

`default_nettype wire
