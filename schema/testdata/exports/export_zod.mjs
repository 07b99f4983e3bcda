// Writes zod.json: `npm install zod && node export_zod.mjs`.
import { writeFileSync } from "node:fs";
import { z } from "zod";

const address = z.object({ street: z.string(), city: z.string().nullish() }).meta({ id: "Address" });

const order = z.object({
  number: z.string().regex(/^[A-Z]{2}-\d{4}$/),
  count: z.int(),
  stars: z.int().min(1).max(5),
  total: z.number().positive().multipleOf(0.01),
  contact: z.email(),
  link: z.url().optional(),
  id: z.uuid(),
  day: z.iso.date(),
  at: z.iso.datetime(),
  local: z.iso.datetime({ offset: true }).nullable(),
  opens: z.iso.time().optional(),
  host: z.ipv4().optional(),
  status: z.enum(["open", "closed"]).nullable(),
  channel: z.literal(["web", "phone"]).default("web"),
  tags: z.array(z.enum(["gift", "rush"])),
  billing: address.describe("Who pays."),
  shipping: address.optional(),
  size: z.tuple([z.number(), z.string()]),
  stock: z.record(z.string(), z.number()),
  payment: z.discriminatedUnion("method", [
    z.object({ method: z.literal("card"), holder: z.string() }),
    z.object({ method: z.literal("cash") }),
  ]),
  both: z.intersection(z.looseObject({ a: z.string() }), z.looseObject({ b: z.boolean() })),
  code: z.string().startsWith("AB").endsWith("34"),
  reply: z.string().min(5).max(200).meta({ "x-generate": true }),
});

const schemas = {
  Order: z.toJSONSchema(order),
  OrderInput: z.toJSONSchema(order, { io: "input" }),
  OrderDraft7: z.toJSONSchema(order, { target: "draft-7" }),
};
writeFileSync(new URL("zod.json", import.meta.url), JSON.stringify(schemas, null, 1) + "\n");
